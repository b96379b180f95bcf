"""The red lines. Each rule takes a `Call` and returns why it crosses the line, or None."""
