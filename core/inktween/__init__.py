"""Inktween draws the inbetweens between two keys."""
