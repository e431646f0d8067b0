"""Serving worlds and tools to MCP clients. Only `server.py` needs the MCP SDK."""
