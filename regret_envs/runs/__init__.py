"""An experiment is planned, then played, then stored."""
