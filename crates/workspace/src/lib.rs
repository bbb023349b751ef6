//! Internal to reasonix-mcp-server: confined files, byte-exact edits and search.
