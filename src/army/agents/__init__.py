"""Runs Claude Code or Codex in a role."""
