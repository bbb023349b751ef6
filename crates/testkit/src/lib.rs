//! Internal to reasonix-mcp-server: the validating mock model, an MCP client and fixtures.
