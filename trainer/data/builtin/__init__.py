"""Built-in and public datasets."""
