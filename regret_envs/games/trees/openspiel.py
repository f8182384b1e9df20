"""Walking a game of OpenSpiel once, into a `Tree`. Nothing else in the package uses OpenSpiel."""

from array import array
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from regret_envs import limits
from regret_envs._checks import require_within_limit
from regret_envs.errors import unknown
from regret_envs.games.trees.tree import CHANCE, END, Tree, TreeObservations

NEVER_MOVED = " (the hand is over)"  # ends the information of a seat whose only move is forced
_Moved = tuple[bool, bool]


class _Unfit(Exception):
    pass


@lru_cache(maxsize=8)
def walk(source: str) -> Tree:
    """`source` is as `pyspiel.load_game` takes it, such as "liars_dice(dice_sides=4)"."""
    try:
        import pyspiel
    except ImportError:
        raise ImportError(
            "games of turns come from OpenSpiel: pip install 'regret-envs[openspiel]'"
        ) from None
    if (name := source.partition("(")[0]) not in pyspiel.registered_names():
        raise unknown("game of OpenSpiel", name, pyspiel.registered_names())
    try:
        game = pyspiel.load_game(source)
        _require_fit(game)
        tree = _Walk(game).tree(source)
        _require_perfect_recall(tree)
    except (_Unfit, pyspiel.SpielError, IndexError) as reason:
        raise ValueError(f"OpenSpiel's {source} cannot be certified: {str(reason)[:200].strip()}") from None
    return tree


def _require_fit(game: Any) -> None:
    kind = game.get_type()
    if game.num_players() != 2:
        raise _Unfit(f"it is for {game.num_players()}, and we need two players")
    if kind.dynamics != kind.Dynamics.SEQUENTIAL:
        raise _Unfit("its players do not take turns")
    if kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC:
        raise _Unfit("it does not give the probabilities of chance's moves")
    _require_few_histories(game)
    if (
        not kind.provides_information_state_string
        and kind.information != kind.Information.PERFECT_INFORMATION
    ):
        raise _Unfit("it does not say what each player knows, so it cannot be shown to have perfect recall")
    if game.num_distinct_actions() > limits.ACTIONS:
        raise _Unfit(f"it has {game.num_distinct_actions():,} actions, and the limit is {limits.ACTIONS}")


def _require_few_histories(game: Any) -> None:
    """Children are counted before they are made, so a large game is refused after few steps."""
    level: Iterator[Any] = iter([game.new_initial_state()])
    count = 1
    for _ in range(limits.TURNS):
        parents = []
        for state in level:
            if actions := state.legal_actions():
                parents.append((state, actions))
                if (count := count + len(actions)) > limits.HISTORIES:
                    raise _Unfit(f"it has more than {limits.HISTORIES:,} histories, which is the limit")
        if not parents:
            return
        level = (state.child(action) for state, actions in parents for action in actions)
    raise _Unfit(f"it can last more than {limits.TURNS} turns, which is the limit")


class _Walk:
    def __init__(self, game: Any) -> None:
        kind, self._game = game.get_type(), game
        self._has_information = kind.provides_information_state_string
        self._tensor = (
            "information_state_tensor"
            if kind.provides_information_state_tensor
            else "observation_tensor" * kind.provides_observation_tensor
        )
        self._mover, self._first_child, self._set, self._seen = (array("q") for _ in range(4))
        self._move, self._name, self._chance = array("q", [0]), array("q", [0]), array("d", [1])
        self._returns = array("d")
        # Each numbers the distinct values, in the order in which they are met.
        self._names, self._observations = {"": 0}, dict[bytes, int]()
        self._information: tuple[dict[str, int], ...] = {}, {}

    def tree(self, source: str) -> Tree:
        level: list[tuple[Any, _Moved]] = [(self._game.new_initial_state(), (False, False))]
        while level:
            level = [child for state, moved in level for child in self._visit(state, moved)]
        self._first_child.append(len(self._move))
        mover, information_set = np.array(self._mover), np.array(self._set)
        return Tree(
            source,
            self._game.num_distinct_actions(),
            mover,
            np.array(self._first_child),
            np.array(self._move),
            np.array(self._chance),
            np.array(self._name),
            np.array(self._returns).reshape(-1, 2),
            information_set,
            tuple(self._names),
            tuple(map(tuple, self._information)),
            self._observed(mover, information_set),
        )

    def _visit(self, state: Any, moved: _Moved) -> list[tuple[Any, _Moved]]:
        """Record a history, and the moves that lead to its children. Returns those."""
        is_over = state.is_terminal()
        mover = (END if all(moved) else moved.index(False)) if is_over else state.current_player()
        self._mover.append(mover)
        self._first_child.append(len(self._move))
        self._returns.extend(state.returns() if mover == END else (0, 0))
        self._seen.extend((0, 0) if mover == CHANCE or not self._tensor else self._see(state))
        if mover < 0:
            self._set.append(-1)
        else:
            known = state.information_state_string(mover) if self._has_information else state.history_str()
            sets = self._information[mover]
            self._set.append(sets.setdefault(known + NEVER_MOVED * is_over, len(sets)))
            moved = (True, moved[1]) if mover == 0 else (moved[0], True)
        if mover == END:
            return []
        if is_over:
            moves = [(0, 1.0)]
        elif mover == CHANCE:
            moves = [(move, chance) for move, chance in state.chance_outcomes() if chance]
        else:
            moves = [(move, 1.0) for move in sorted(state.legal_actions())]
        for move, chance in moves:
            name = "" if is_over else state.action_to_string(mover, move)
            self._move.append(move)
            self._chance.append(chance)
            self._name.append(self._names.setdefault(name, len(self._names)))
        return [(state if is_over else state.child(move), moved) for move, _ in moves]

    def _see(self, state: Any) -> Iterator[int]:
        known = self._observations
        for seat in (0, 1):
            tensor = array("f", getattr(state, self._tensor)(seat))
            require_within_limit(len(known) * len(tensor), "keeping this game's observations")
            yield known.setdefault(tensor.tobytes(), len(known))

    def _observed(self, mover: Any, information_set: Any) -> TreeObservations:
        if self._tensor:
            distinct = np.frombuffer(b"".join(self._observations), np.float32)
            rows = np.array(self._seen).reshape(-1, 2)
            return TreeObservations(distinct.reshape(len(self._observations), -1).copy(), rows)
        # Without a tensor, a seat sees 1 + the number of its information set in binary, and 0 between turns.
        rows = np.where(mover[:, None] == [0, 1], information_set[:, None] + 1, 0)
        bits = np.arange(rows.max() + 1)[:, None] >> np.arange(int(rows.max()).bit_length()) & 1
        return TreeObservations(bits.astype(np.float32), rows)


def _require_perfect_recall(tree: Tree) -> None:
    """All the histories of an information set follow one move of that seat, and allow the same actions."""
    # Two lists of actions are taken to be equal if their sums of random numbers are.
    marks = np.random.default_rng(0).integers(0, 2**40, tree.actions)
    is_action = tree.mover[tree.parent[1:]] >= 0
    choices = np.bincount(tree.parent[1:][is_action], marks[tree.move[1:][is_action]], len(tree.mover))
    for seat in (0, 1):
        own = np.flatnonzero(tree.mover == seat)
        _, first, sets = np.unique(tree.information_set[own], return_index=True, return_inverse=True)
        for facts in (tree.last_own_move[seat, own], choices[own]):
            if (facts != facts[first][sets]).any():
                raise _Unfit("a player forgets what it did or knew, and we need perfect recall")
