"""Inktween for Blender."""
