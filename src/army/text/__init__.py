"""Keeps other people's text inert and secrets out of it."""
