"""The players of an environment's other seats, ready for each of its tables."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from regret_envs.envs.rules import Rules
from regret_envs.errors import DoesNotFit
from regret_envs.games import Game, Strategy
from regret_envs.policy import Decision, Player, Policy, Setting, View
from regret_envs.protocol import Agent, Wrapper, as_agent
from regret_envs.specs.build import build_player
from regret_envs.specs.others import build_others

_TRIED = 16  # tables for which a strategy is built, to see whether it depends on them


class PreparedOpponents(list[Player]):
    """The players of the other seats, built and ready, so that copies of an environment can share them."""


def prepared_opponents(opponent: Any, rules: Rules, seat: int) -> PreparedOpponents:
    if isinstance(opponent, PreparedOpponents):
        return opponent
    build = partial(_for_every_table, list(dict.fromkeys(rules.games)))
    others = PreparedOpponents(build_others(opponent, rules.setting(seat), build))
    for player in others:
        if not isinstance(player, Strategy):
            as_agent(player).prepare()
    return others


def _for_every_table(games: list[Game], source: Any, setting: Setting) -> Player:
    player = build_player(source, setting)
    if len(games) == 1:
        return player
    name = f"{source!s:.80}" if isinstance(source, str | list | tuple) else "this opponent"
    if isinstance(player, Strategy):
        for game in games[: 0 : -1 - len(games) // _TRIED]:
            if build_player(source, replace(setting, game=game)) != player:
                raise DoesNotFit(
                    f"{name} is worked out from the payoffs, and plays {game.name} otherwise than "
                    f"{games[0].name}. With several games, a strategy must be the same in all"
                )
        return player
    agent = as_agent(player)
    if agent.has_learned_its_game or (agent.plays_one_game and not isinstance(source, str)):
        raise DoesNotFit(f"{name} was made for one game, and here each episode draws its own")
    return _BuiltForEachTable(player, source, setting) if agent.plays_one_game else player


class _BuiltForEachTable(Wrapper):
    """An agent that works its play out from a table is built for each one, when that is first drawn."""

    def __init__(self, first: Policy, spec: str, setting: Setting) -> None:
        super().__init__(first)
        self._spec, self._setting, self._agents = spec, setting, {setting.game: as_agent(first)}

    def act(self, view: View) -> Decision:
        return self._agent(view.game).act(view)

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        return list(map(self.act, views))

    def reset(self) -> None:
        for agent in () if self.decides_from_the_view else self._agents.values():
            agent.reset()

    def _agent(self, game: Game) -> Agent:
        if game not in self._agents:
            player = build_player(self._spec, replace(self._setting, game=game))
            assert not isinstance(player, Strategy)
            self._agents[game] = as_agent(player)
            self._agents[game].prepare()
        return self._agents[game]
