"""Putting a trained model to work: evaluate, predict, generate and export."""
