"""The tables of `Results`."""
