"""Microphone arrays: their geometry, their manifolds and the files that describe them."""
