"""The data from which the page's scripts show a run of puzzles: the skills, and the pairs that went wrong."""

from functools import partial
from itertools import zip_longest
from typing import Any
from urllib.parse import urlencode

import numpy as np

from regret_envs.analysis.measures.kept_episodes import KeptEpisode
from regret_envs.analysis.measures.stored_rows import episode_ids
from regret_envs.analysis.results import Results, analysis_of
from regret_envs.analysis.tables.abilities import is_credited
from regret_envs.report.page.episodes import numbered_texts
from regret_envs.report.page.matches import ShownMatch, ShownMatches
from regret_envs.report.page.overview import ends
from regret_envs.report.page.room import PageRoom, size
from regret_envs.report.words import rounding, skills, twins
from regret_envs.report.words.exchanges import recorded_texts

_LINES_IN_A_CHART = 7


def chart_data(results: Results, agents: list[skills.AgentSkills]) -> dict[str, Any]:
    """For the chart of the skills, and the one by rounds left."""
    panels = [
        {
            "skill": skill,
            "scores": [
                {
                    "ends": ends(row, "score"),
                    "text": rounding.mean_and_margin(row, "score"),
                    "shortcut": [row["shortcut"], rounding.number(row["shortcut"])],
                    "isCredited": is_credited(row),
                }
                if (row := each.skills.get(skill))
                else None
                for each in agents
            ],
        }
        for skill in skills.shortcuts(results)
    ]
    rows, lines = skills.scores_by_rounds_left(results), []
    # Optimal play scores 1 throughout, and random play 0, which the axis shows already.
    varying = [
        each
        for each in agents
        if not each.is_baseline or np.ptp(rows["score"][rows["name"] == each.name]) > 1e-9
    ]
    for agent in (varying or agents)[:_LINES_IN_A_CHART]:
        own = rows[rows["name"] == agent.name]
        values, low, high = np.round([ends(row, "score") for row in own.to_dict("records")], 3).T.tolist()
        lines.append({"name": agent.name, "rounds": own["rounds_left"].tolist(), "values": values})
        lines[-1] |= {"low": low, "high": high} if len(skills.contestants(agents)) == len(lines) == 1 else {}
    names = [{"name": each.name, "isBaseline": each.is_baseline} for each in agents]
    return {"skills": {"agents": names, "panels": panels}, "roundsLeft": lines, "span": 1}


class PairData:
    """Fills the room with the pairs in which agents lost points. The worst of each skill come first."""

    def __init__(self, results: Results, matches: ShownMatches, baselines: set[str]) -> None:
        self._analysis, self._baselines = analysis_of(results), baselines
        exported = self._analysis.exported_agents  # the page opens on the first, and these have no pairs
        self._matches = sorted(
            matches.shown, key=lambda each: (each.name in baselines, each.key.agent in exported)
        )
        episodes = self._analysis.episodes
        self._wrong = episodes["cell"][episodes["loss"] > 0].value_counts() if len(episodes) else {}
        self._has_several_seeds = len(set(self._analysis.source.origins)) > 1
        self._pairs: list[dict[str, Any]] = []
        self._places: dict[Any, tuple[int, list[twins.TwinInWords]]] = {}

    def link(self, agent: str) -> str | None:
        """To the skill in which it scores least."""
        own = [match for match in self._matches if match.name == agent and self._worst_first(match)]
        if not own:
            return None
        worst = min(own, key=lambda match: match.row["score"])
        return "#" + urlencode({"agent": worst.name, "skill": worst.key.game, "at": "pairs"})

    def within(self, room: PageRoom) -> dict[str, Any]:
        cells = [self._facts(match) for match in self._matches]
        room.left -= size(cells)
        for is_baseline in (False, True):
            queues = [
                [(cell, kept) for kept in self._worst_first(match)]
                for cell, match in zip(cells, self._matches, strict=True)
                if (match.name in self._baselines) == is_baseline
            ]
            for cell, kept in (each for turn in zip_longest(*queues) for each in turn if each):
                if attempt := self._attempt(kept, room):
                    cell["attempts"].append(attempt)
        return {"cells": cells, "pairs": self._pairs, "worth": twins.WORTH, "lines": room.lines}

    def _facts(self, match: ShownMatch) -> dict[str, Any]:
        return {
            "agent": match.name,
            "skill": match.key.game,
            "played": match.row["episodes"],
            "wrong": int(self._wrong.get(match.number, 0)),
            "hasRows": match.number not in self._wrong or bool(self._worst_first(match)),
            "attempts": [],
        }

    def _worst_first(self, match: ShownMatch) -> list[KeptEpisode]:
        assert self._analysis.kept_episodes
        wrong = [each for each in self._analysis.kept_episodes.of(match.number) if each.rounds.cost.any()]
        return sorted(wrong, key=lambda each: (twins.pair_score(each.rounds), each.identity[1]))

    def _attempt(self, kept: KeptEpisode, room: PageRoom) -> Any:
        """One agent's answers to one pair. The pair itself is held once, for all who name its moves alike."""
        played, notes = kept.rounds, kept.rounds.notes()
        key = tuple(
            (puzzle, twins.move_names(puzzle, own)) for puzzle, own in zip(played.puzzles, notes, strict=True)
        )
        if key not in self._places and room.left > 10_000:
            in_words = [twins.twin_in_words(*each) for each in key]
            if pair := room.take(partial(_pair, in_words, room)):
                self._places[key] = len(self._pairs), in_words
                self._pairs.append(pair)
        if key not in self._places:
            return None
        place, in_words = self._places[key]
        folder = kept.identity[1] // episode_ids(1, 0)
        seed = f" of seed {self._analysis.source.manifests[folder].settings.seed}" * self._has_several_seeds
        return room.take(
            lambda: {
                "label": f"{played.puzzles[0].pair}{seed}",
                "score": rounding.number(twins.pair_score(played)),
                "pair": place,
                "answers": [twins.answer(played, row, twin) for row, twin in enumerate(in_words)],
                "isWrong": [chance <= 0.5 for chance in twins.chances_of_the_best(played)],
                "records": [numbered_texts(recorded_texts(own), room) for own in notes],
            }
        )


def _pair(in_words: list[twins.TwinInWords], room: PageRoom) -> dict[str, Any]:
    return {
        "difference": twins.difference(*in_words),
        "twins": [
            twin._asdict()
            | {"pool": [each._replace(rule=room.line_numbers(each.rule)) for each in twin.pool]}  # type: ignore[arg-type]
            for twin in in_words
        ],
    }
