"""Runs that a client drives, call by call, as over MCP."""
