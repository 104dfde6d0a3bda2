"""Trained weights; installed as `inktween.weights`."""
