//! Internal to reasonix-mcp-server: job records, journals, locks and the queue.
