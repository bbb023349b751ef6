//! Internal to reasonix-mcp-server: the chat completions client.
