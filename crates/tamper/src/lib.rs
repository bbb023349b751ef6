//! Internal to reasonix-mcp-server: detection of weakened tests.
