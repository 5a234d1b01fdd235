"""Plain modules that size themselves to a schema."""
