"""Stable-Baselines3 networks as policies."""
