"""Agents that a person runs: who they are, their claims, their evidence and their messages."""
