"""Payoff tables, the catalogue, strategies as finite-state machines, and exact values."""

from regret_envs.games.game import Game, Ultimatum
from regret_envs.games.strategy import Strategy

__all__ = ["Game", "Strategy", "Ultimatum"]
