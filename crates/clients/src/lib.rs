//! Internal to reasonix-mcp-server: registration in MCP clients.
