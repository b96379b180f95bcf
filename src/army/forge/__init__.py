"""Where people write issues and see pull requests: GitHub, or a local database."""
