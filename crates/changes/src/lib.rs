//! Internal to reasonix-mcp-server: measured changes, undo and isolation.
