"""From a cell to its rows."""
