"""The local forge: issues and pull requests in SQLite, for a repository or a folder on this machine."""
