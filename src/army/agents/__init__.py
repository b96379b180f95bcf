"""Runs Claude Code in a role."""
