"""The tools that REST, MCP and agent runs share."""
