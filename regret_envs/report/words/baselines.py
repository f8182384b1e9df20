"""The baselines: agents of known skill, whose scores mark the score's axis."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from regret_envs.analysis.results import Results, analysis_of
from regret_envs.games.relabelling import SWAPS, original_name
from regret_envs.report.words.wording import player
from regret_envs.specs.registry import BASELINES, PUZZLE_BASELINES

_BASELINES = {
    "uniform play": "chooses at random",
    "ignores the payoffs": "chooses at random. In a 2×2 game, no play that ignores the payoffs does better",
    "best single action": "repeats the one move that does best against the possible opponents",
    "does not plan": "predicts as well as is possible, but does not plan its later moves",
    "does not probe": "plans exactly, but sees no value in finding out who its opponent is",
    "optimal": "is the best possible play",
}


def marks(results: Results) -> dict[str, float]:
    """The scores of the baselines that played every cell of the pool, each under its name and a few words."""
    return {f"{player(row)}: {words}": row["score"] for words, row in rows(results).items()}


def in_sentences(results: Results) -> str:
    """A sentence on each agent that is one of the `marks`."""
    return " ".join(f"{player(row)} {_BASELINES[words]}." for words, row in rows(results).items())


def words_by_spec(results: Results) -> dict[str, str]:
    """The agents that only mark the score's axis, by their specs."""
    if analysis_of(results).manifest.puzzles:
        return PUZZLE_BASELINES | {"random": "uniform play"}
    return BASELINES if has_every_relabelling(results) else BASELINES | {"random": "uniform play"}


def rows(results: Results) -> dict[str, Mapping[str, Any]]:
    """Their rows of the leaderboard, under the words for each."""
    board, players = results.leaderboard, analysis_of(results).manifest.players
    ranked = board[(board["division"] == "pool") & board["rank"].notna() & board["score"].notna()]
    found = {players[row["agent"]]: row for row in ranked.to_dict("records")}
    words = words_by_spec(results)
    return {words[name]: found[name] for name in words if name in found}


def has_every_relabelling(results: Results) -> bool:
    """Only then is uniform play worth what any play that ignores the payoffs is worth."""
    tables = Counter(
        original_name(game)
        for game in analysis_of(results).source.games.values()
        if game.side(0).is_two_by_two
    )
    return set(tables.values()) == {len(SWAPS)}
