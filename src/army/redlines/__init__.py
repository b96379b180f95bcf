"""The PreToolUse hook that stops an agent at a red line."""
