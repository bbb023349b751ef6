//! Internal to reasonix-mcp-server: the worker.
