"""Sentences and rounded tables, the same for the terminal, the page and LaTeX."""
