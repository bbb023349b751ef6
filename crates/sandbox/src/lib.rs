//! Internal to reasonix-mcp-server: confined commands and process trees.
