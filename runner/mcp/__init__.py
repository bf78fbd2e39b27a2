"""The runner's operations as MCP tools."""
