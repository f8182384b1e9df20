"""`regret-envs list`."""

from typing import Annotated

import typer

from regret_envs.errors import unknown


def show(
    kind: Annotated[
        str | None,
        typer.Argument(
            metavar="[KIND]", help="games, strategies, agents, references, environments or ordinal."
        ),
    ] = None,
) -> None:
    """List the names that specs can use.

    \b
    Example:
      regret-envs list agents
    """
    from regret_envs.envs.registration import GAMES_BY_ID
    from regret_envs.games import catalogue
    from regret_envs.specs import registry

    def summaries(entries: dict[str, registry.Registration]) -> dict[str, str]:
        return {name: entry.summary for name, entry in entries.items()}

    def tables(names: list[str]) -> dict[str, str]:
        games = map(catalogue.named, names)
        return {
            game.name: " and ".join(
                str(each.astype(int).tolist()) for each in (game.row_payoffs, game.column_payoffs)
            )
            for game in games
        }

    sections = {
        "games": tables(list(catalogue.NAMED))
        | summaries(registry.GAMES)
        | {"ordinal": "all 144 ordinal 2×2 games"},
        "strategies": summaries(registry.STRATEGIES),
        "agents": summaries(registry.AGENTS)
        | {registry.OWN_CODE: "python:MODULE:NAME, your own policy or strategy"}
        | {registry.LINEUP: "lineup,of=[…], as an opponent: a player for each other seat of a group"},
        "references": summaries(registry.REFERENCES),
        "environments": dict.fromkeys(GAMES_BY_ID, ""),
        "ordinal": tables(sorted(set(catalogue.ordinal_names().values()))),
    }
    if kind not in (None, *sections):
        raise unknown("kind", kind, sections)
    for title in [kind] if kind else list(sections)[:-1]:
        print(
            title.capitalize()
            + (" (any of them may be an agent or an opponent)" if title in ("strategies", "agents") else "")
        )
        width = max(map(len, sections[title]))
        for name, summary in sections[title].items():
            print(f"  {name:<{width}}  {summary}".rstrip())
        print()
