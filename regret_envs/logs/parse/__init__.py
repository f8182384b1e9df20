"""From a table of text to the moves of each match."""
