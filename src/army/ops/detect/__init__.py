"""Working out a new project's settings from its files."""
