"""From the command line and YAML to checked settings, without importing torch."""
