"""Payoff tables, the catalogue, strategies as finite-state machines, and exact values."""

from regret_envs.games.economic import Ultimatum
from regret_envs.games.game import Game, GroupGame
from regret_envs.games.sides import Side
from regret_envs.games.strategy import Strategy

__all__ = ["Game", "GroupGame", "Side", "Strategy", "Ultimatum"]
