"""Attached agents, and what they say to each other."""
