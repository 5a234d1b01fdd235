"""File formats: bytes to text, and bytes to Arrow."""
