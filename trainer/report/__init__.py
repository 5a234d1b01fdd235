"""What people read: the terminal and TensorBoard."""
