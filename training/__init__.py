"""Data generation and training. Not shipped."""
