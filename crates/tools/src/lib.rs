//! Internal to reasonix-mcp-server: the tools that the worker's model calls.
