"""The loop and its parts. They see only tensors."""
