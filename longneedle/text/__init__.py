"""Tokenizers, sentence boundaries, and text cut exactly to a token budget."""
