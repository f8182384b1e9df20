"""What a reader must know before quoting the leaderboard."""

from regret_envs.analysis.results import Results, analysis_of
from regret_envs.report.words import exports
from regret_envs.report.words.baselines import has_every_relabelling
from regret_envs.report.words.wording import LOW_LABEL_MASS, NO_GUARANTEE, player, sample_name

_CAVEATS = 20


def notes(results: Results) -> list[str]:
    board, found = results.leaderboard, []
    scored = board[board["score"].notna()]
    if (
        (scored["told"] == "pool").any()
        and not analysis_of(results).manifest.puzzles
        and any(game.side(0).is_two_by_two for game in analysis_of(results).source.games.values())
        and not has_every_relabelling(results)
    ):
        found.append(
            "Without swap=all, which plays a game with its rows and columns in every order, play that "
            "ignores the payoffs can score well by luck."
        )
    if (scored["told"] == "nothing").any():
        found.append(
            "This run has agents that were told nothing of their opponents. For them, a score of 1 is the "
            "best play of an agent that knows its opponent. An agent that must first find that out usually "
            "cannot reach 1."
        )
    if results.factors and not analysis_of(results).is_audit:
        found.append("The leaderboard averages over the levels of each factor. by_factor.csv has each level.")
    if board["no_interval"].notna().any():
        found.append(f"An agent with too few {sample_name(results)}s has no intervals: play at least two.")
    found += exports.notes(results)
    found += analysis_of(results).manifest.warnings()[:_CAVEATS]
    found += [
        f"{player(row, board)} has only a {row['label_mass']:.0%} chance of giving a valid answer. "
        "We count only its valid answers, so its results say little about the model."
        for row in board[board["label_mass"] < LOW_LABEL_MASS].head(_CAVEATS).to_dict("records")
    ]
    if board["hindsight"].any():
        found.append(
            "Where the opponent's distribution is not known, regret is in hindsight: it is measured against "
            "the move that was made, which overstates it on average."
        )
    if not board["bound_valid"].all():
        found.append(f"Under the reference {results.reference} the bound is {NO_GUARANTEE}.")
    if results.summary["method"].nunique() > 1:
        found.append(
            "These models' probabilities come from different methods, and are not the same kind of number."
        )
    if board["drift_alarm"].any():
        found.append(
            "An opponent set off the drift alarm: the confidence bound of that matchup does not hold."
        )
    return found
