"""The MCP server for agents that a person runs."""
