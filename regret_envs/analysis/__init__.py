"""From stored rows to `Results`."""
