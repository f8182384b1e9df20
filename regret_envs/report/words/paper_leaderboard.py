"""The leaderboard for a paper: with the sources of each agent's regret or, on puzzles, with its skills."""

from regret_envs.analysis.results import Results, analysis_of
from regret_envs.report.words import rounding, skills, text_tables, wording
from regret_envs.report.words.columns import MOST_ROWS, ReportTable
from regret_envs.report.words.latex import as_compact_latex


def latex_leaderboard(results: Results) -> str:
    if analysis_of(results).manifest.puzzles and skills.agents(results, 1):
        return _with_skills(results)
    board, causes = text_tables.leaderboard(results), text_tables.causes(results)
    if not causes.rows:
        return as_compact_latex(board)
    sources, kinds = causes.headings[causes.words :], {row[1] for row in causes.rows}
    shares = {row[0]: [share.partition(" ")[0] for share in row[causes.words :]] for row in causes.rows}
    rows = [[*row, *shares.get(row[0], [rounding.ABSENT] * len(sources))] for row in board.rows]
    if len(kinds) > 1:
        kind_of = {row[0]: row[1] for row in causes.rows}
        rows, sources = [[*row, kind_of.get(row[0], "")] for row in rows], [*sources, "of its"]
    note = (
        f"{board.note} A source ({', '.join(sources[:4])}) that cannot be measured has a dash, "
        "and so has each source of an agent without regret."
    )
    table = board._replace(headings=[*board.headings, *sources], rows=rows, note=note)
    return as_compact_latex(table, f"sources of {kinds.pop() if len(kinds) == 1 else 'regret'}", len(sources))


def _with_skills(results: Results) -> str:
    """Where a factor varies an agent, each of its levels has a row below it."""
    by_skill, board = skills.skills(results), skills.standings(results)
    names, scores = by_skill.headings[1:], {row[0]: row[1:] for row in by_skill.rows}
    levels: dict[str, list[str]] = {}
    for each in skills.agents(results, MOST_ROWS):
        levels.setdefault(wording.printable(next(iter(each.skills.values()))["agent"]), []).append(each.name)
    rows = []
    for agent, rank, score, *_ in board.rows:
        rows.append([agent, rank, score, *scores.get(agent, [""] * len(names))])
        rows += [[name, "", "", *scores[name]] for name in levels.get(agent, ()) if name != agent]
    rows.append([skills.SHORTCUT, "", "", *scores[skills.SHORTCUT]])
    table = ReportTable("Leaderboard", [*board.headings[:3], *names], rows, 2, by_skill.note, board.more)
    return as_compact_latex(table, "skills", len(names))
