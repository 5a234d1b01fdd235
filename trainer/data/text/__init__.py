"""Sentences, tagged tokens, running text and sentence pairs."""
