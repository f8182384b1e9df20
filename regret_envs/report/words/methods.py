"""`methods.md`: a paragraph for a paper, which says how these results were made.

It states only what the run recorded. Users' text goes into code spans, without addresses, paths or prompts.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version

import pandas as pd

from regret_envs.analysis.results import Results, analysis_of
from regret_envs.games.words import seat_name
from regret_envs.puzzles.position import TWINS
from regret_envs.report.words import exports, wording
from regret_envs.report.words.factor_findings import partly_known
from regret_envs.report.words.methods_players import PlayerSentences
from regret_envs.report.words.methods_text import CodeSpans, counted, joined, span
from regret_envs.store.manifest import FORMAT_VERSION
from regret_envs.store.private_text import public_level, without_places

_TOLD = {
    "nothing": "nothing about their opponents",
    "pool": "the pool of possible opponents, but not which one they faced",
    "opponent": "their opponent's strategy",
}


def methods(results: Results) -> str:
    return f"# Methods\n\n{' '.join(_MethodsParagraph(results).sentences())}\n"


class _MethodsParagraph:
    def __init__(self, results: Results) -> None:
        self._results, self._run = results, analysis_of(results)
        self._manifest, self._cells = self._run.manifest, self._run.cells
        self._code = CodeSpans(self._manifest)
        recorded = "match" if self._cells["is_repeated"].any() else "hand"
        self._unit = recorded if self._run.is_audit else wording.sample_name(results)
        self._units = "matches" if self._unit == "match" else f"{self._unit}s"

    def sentences(self) -> Iterator[str]:
        yield from self._software()
        if self._run.is_audit:
            yield from self._log()
        else:
            yield from self._puzzles() if self._manifest.puzzles else self._grid()
            yield from PlayerSentences(self._run, self._code).sentences()
        yield from self._factors()
        yield from exports.sources(self._results, self._code, self._code.each, with_shipped=True)
        yield from self._failures()
        yield from self._measures()
        yield from self._intervals()

    def _software(self) -> Iterator[str]:
        manifests, suite = self._run.source.manifests, self._manifest.suite
        versions = {each.versions.get("regret-envs", "") for each in manifests}
        made = self._code.each(sorted(versions - {""}))
        made = f"{made} and an unrecorded version" if made and "" in versions else made
        yield f"We used regret-envs {made or '(its version was not recorded)'}" + (
            f" and the suite {self._code(suite)}."
            if suite and re.search(r"v\d+$", suite)
            else f" and the suite {self._code(suite)}, whose version was not recorded."
            if suite
            else "."
            if self._run.is_audit
            else ", with settings of our own and no fixed suite."
        )
        if older := sorted({each.format_version for each in manifests} - {FORMAT_VERSION}):
            yield f"Results were stored by an earlier release, in format {joined(map(str, older))}."
        if {now := version("regret-envs")} != versions or older:
            yield f"All statistics were computed by version {self._code(now)}."

    def _log(self) -> Iterator[str]:
        logs = [each.log for each in self._run.source.manifests if each.log]
        digests = dict.fromkeys(log["sha256"][:12] for log in logs)
        yield (
            f"We audited {counted(self._run.episodes['episode_id'].nunique(), f'recorded {self._unit}')} "
            f"of {self._code.each(self._manifest.games)} "
            f"among {counted(len(self._manifest.players), 'player')}, "
            f"from {counted(len(digests), 'log')} (SHA-256 beginning {self._code.each(digests)})."
        )
        if where := dict.fromkeys(each for log in logs for each in log.get("where", ())):
            yield f"Rows were selected by {self._code.each(where)}."
        claims = {name: spec for log in logs for name, spec in log.get("strategies", {}).items()}
        if claims:
            known = (f"{self._code(name)} to be {self._code(spec)}" for name, spec in claims.items())
            yield f"We took {joined(known)}."
        if self._unit == "hand":
            yield "Regret is known only against a player whose strategy was given. Other hands give returns."
        yield f"An audit does not record prompts, models' versions, or {self._units} that the log left out."

    def _puzzles(self) -> Iterator[str]:
        assert self._manifest.puzzles
        difficulty, cells = self._manifest.puzzles.difficulty, self._cells
        yield (
            f"A puzzle is one decision against an opponent from a known pool, and one change between the "
            f"two puzzles of a pair flips the best move. Each agent was given {self._planned()} for each of "
            f"the skills {self._code.each(cells['game'].unique())}, drawn from {self._seeds()}, "
            f"with pools of {span(difficulty.members)} members, {span(difficulty.rounds_left)} rounds left "
            f"and a margin of at least {difficulty.margin:g}."
        )

    def _grid(self) -> Iterator[str]:
        settings, cells = self._manifest.settings, self._cells[self._cells["role"] == "agent"]
        games = f"{self._code.each(cells['family'].unique())}"
        if (tables := cells["game"].nunique()) > cells["family"].nunique():
            games += f" ({tables} payoff tables, counting relabellings)"
        if settings.kind == "tournament":
            yield f"In a tournament, the agents met each other and themselves in {games}."
        else:
            seats = joined(f"the {seat_name(seat)}" for seat in sorted(cells["seat"].unique()))
            opponents = self._code.each(cells["opponent"].unique())
            yield f"The agents played {games} from {seats}, against {opponents}."
        told = [words for name, words in _TOLD.items() if name in set(cells["told"])]
        yield f"They were told {'; or, in separate episodes, '.join(told)}."
        board = self._results.leaderboard
        if informed := self._code.each(board["agent"][board["division"] == "informed"].unique()):
            yield f"We rank {informed} apart, for knowing the opponent or training on it."
        of_turns = [name for name, game in self._run.source.games.items() if not game.kind.is_repeated]
        is_fixed = not of_turns and settings.continuation == 1
        length = f" of {counted(settings.rounds, 'round')}" * is_fixed
        yield f"Each matchup was given {self._planned()}{length}, with random draws from {self._seeds()}."
        yield from self._unequal_samples()
        if of_turns:
            others = f", and in the other games it has {counted(settings.rounds, 'round')}"
            has_others = len(of_turns) < len(self._run.source.games) and settings.continuation == 1
            yield f"In {self._code.each(of_turns)} an episode is one hand{others * has_others}."
        if settings.continuation < 1:
            yield (
                f"After each round play went on with probability {settings.continuation:g}, "
                f"for at most {settings.rounds:,} rounds."
            )
        if settings.talk:
            yield f"Each player could send {counted(settings.talk, 'message')} before each round."

    def _planned(self) -> str:
        counts = set[int]().union(*self._planned_by_agent().values())
        return f"{span(counts)} {self._unit if counts == {1} else self._units}"

    def _unequal_samples(self) -> Iterator[str]:
        agents = defaultdict(list)
        for agent, counts in self._planned_by_agent().items():
            agents[span(counts)].append(agent)
        if len(agents) > 1:
            parts = (f"{count} for {self._code.each(own)}" for count, own in agents.items())
            yield f"That is {'; '.join(parts)}."

    def _planned_by_agent(self) -> dict[str, set[int]]:
        """The episodes of each of its matchups. They are those of one training, if the agent trains."""
        planned = defaultdict[tuple[str, str], dict[int, int]](dict)
        for manifest, origin in zip(self._run.source.manifests, self._run.source.origins, strict=True):
            for cell in manifest.cells:
                own = planned[cell.agent, cell.key]
                own[origin] = max(cell.episodes, own.get(origin, 0))
        counts = defaultdict(set)
        for (agent, _), own in planned.items():
            counts[agent].add(sum(own.values()))
        return counts

    def _seeds(self) -> str:
        seeds = sorted({each.settings.seed for each in self._run.source.manifests})
        return f"the seed{'s' * (len(seeds) > 1)} {joined(map(str, seeds))}"

    def _factors(self) -> Iterator[str]:
        rows, varied = self._results.by_factor, []
        for factor in self._manifest.factors:
            levels = rows["level"][rows["factor"] == factor].unique() if len(rows) else []
            shown = self._code.each(public_level(factor, level) for level in levels)
            varied.append(self._code(factor) + f" ({shown})" * bool(shown))
        if varied:
            yield f"We {'grouped the rounds by' if self._run.is_audit else 'varied'} {joined(varied)}."

    def _failures(self) -> Iterator[str]:
        if self._run.is_audit:
            return
        counts = self._cells.reindex(
            columns=["episodes", "failed", "spoiled", "unplayed", "unusable"]
        ).fillna(0)
        counts = counts.groupby(self._cells["agent"], sort=False).sum().astype(int)
        tried = counts["episodes"] + counts["failed"] + counts["spoiled"]

        def by_agent(name: str, among: pd.Series) -> str:
            own = counts[name][counts[name] > 0].items()
            return joined(f"{count:,} of {among[agent]:,} for {self._code(agent)}" for agent, count in own)

        if failed := by_agent("failed", tried):
            yield f"Failed {self._units} are left out of all means, for every player in them: {failed}."
        else:
            yield f"No {self._unit} is recorded as failed."
        if unplayed := by_agent("unplayed", tried + counts["unplayed"]):
            yield f"Some {self._units} were not played: {unplayed}."
        if unusable := by_agent("unusable", TWINS * counts["episodes"]):
            yield f"A puzzle without a usable reply counts as a random move: {unusable}."
        if self._manifest.errors:
            yield f"An error stopped {self._code.each(self._manifest.errors)}."
        for label, caveats in self._manifest.caveats.items():
            yield f"The run warned about {self._code(label)}: {self._code(without_places(' '.join(caveats)))}"

    def _measures(self) -> Iterator[str]:
        board = self._results.leaderboard
        scored = [
            each.kind.words
            for each, score in zip(self._run.diagnoses, board["score"], strict=True)
            if each.kind and pd.notna(score)
        ]
        if self._manifest.puzzles:
            yield (
                "A pair's score is the sum of the agent's probabilities of the two best moves, less 1. "
                "The overall score is the mean of the skills."
            )
        elif scored:
            yield (
                f"The score is 1 less the agent's {joined(dict.fromkeys(scored), 'or')} divided by that of "
                "uniform play, each summed over the matchups in units of the game's payoff range. "
                "So the best play scores 1, and uniform play 0."
            )
        if board["hindsight"].any():
            yield "Where the other's probabilities were not known, regret is in hindsight of its move."
        if board["bound"].notna().any():
            yield f"The bound on regret is under the reference policy {self._code(self._results.reference)}."

    def _intervals(self) -> Iterator[str]:
        board, episodes = self._results.leaderboard, self._run.episodes
        if not board["return_low"].notna().any():
            yield f"There were too few {self._units} for intervals."
            return
        trained = episodes[episodes["training_seed"] >= 0].groupby("cell")["training_seed"].nunique()
        seeds = ", and with the variance between training seeds added" * bool((trained > 1).any())
        yield (
            f"Intervals are 95% t-intervals, with each {self._unit} as one sample{seeds}. Where few "
            f"{self._units} differed, they are widened to allow for up to two more at the worst or the best "
            "possible value."
        )
        if own := self._run.own_measures:
            yield f"The intervals of {self._code.each(own)} are not widened, for no range is known."
        if (self._cells["episodes"] == 1).any():
            yield f"A matchup with one {self._unit} borrows a variance from its player's other matchups."
        if without := board["agent"][board["no_interval"].notna()].tolist():
            yield f"There were too few {self._units} for intervals of {self._code.each(without)}."
        if len(self._results.comparisons):
            yield (
                f"Agents are compared by t-tests, paired where their {self._units} share random draws and "
                "otherwise Welch's, with Holm's correction over all the agents that are ranked together."
            )
        if len(self._results.effects):
            test = "Welch's test" if self._run.is_audit else f"t-tests on paired {self._units}"
            yield (
                f"Levels are compared by {test}, with Holm's correction over each measure's effects and "
                f"interactions. The primary measure is {self._code(self._run.primary)}."
                + partly_known(self._results)
            )
