"""Codex CLI as a runtime."""
