"""Pairs of single decisions in which one change flips the best move. docs/puzzles.md defines them."""
