"""Slack, over Socket Mode. Its SDK is an extra: only `api` and `connection` import it."""
