"""Finding which place in one key is which in the other."""
