"""From the moves of a log to certified rows."""
