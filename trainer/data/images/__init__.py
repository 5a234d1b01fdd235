"""Users' own images."""
