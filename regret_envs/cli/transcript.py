"""`regret-envs transcript`."""

from pathlib import Path
from typing import Annotated

import typer

from regret_envs.cli.flags import flag, switch


def transcript(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    agent: Annotated[str | None, flag("--agent", "LABEL", "Whose episode.")] = None,
    opponent: Annotated[str | None, flag("--opponent", "LABEL", "Against whom.")] = None,
    game: Annotated[str | None, flag("--game", "NAME", "In which game.")] = None,
    seat: Annotated[int | None, flag("--seat", "N", "From which seat.")] = None,
    told: Annotated[str | None, flag("--told", "WHAT", "Told what: nothing, pool or opponent.")] = None,
    training_seed: Annotated[int | None, flag("--training-seed", "N", "After which training.")] = None,
    levels: Annotated[
        list[str] | None, flag("--level", "FACTOR=LEVEL", "At which level. Repeat it for more factors.")
    ] = None,
    episode: Annotated[int | None, flag("--episode", "N", "Which episode, counted from 0.")] = None,
    no_prompts: Annotated[bool, switch("--no-prompts", "Leave the prompts out.")] = False,
) -> None:
    """Print one episode: messages, prompts, replies and moves.

    Of the episodes that fit the flags, it prints the first.

    \b
    Example:
      regret-envs transcript results/study --agent small --level story=shop --episode 3
    """
    from regret_envs.analysis import transcript as transcripts
    from regret_envs.analysis.measures.stored_rows import StoredRows
    from regret_envs.cli import terminal
    from regret_envs.cli.transcript_text import lines

    wanted_levels = {}
    for given in levels or ():
        factor, equals, level = given.partition("=")
        if not equals:
            raise ValueError("--level takes FACTOR=LEVEL, as in --level story=shop")
        wanted_levels[factor.strip()] = level.strip()
    source = StoredRows([folder])
    cells = transcripts.matching_cells(
        source,
        wanted_levels,
        agent=agent,
        opponent=opponent,
        game=game,
        seat=seat,
        told=told,
        training_seed=training_seed,
    )
    found = transcripts.first_transcript(source, cells, episode)
    if found is None:
        raise ValueError(f"{folder} has no such episode. Episodes count from 0")
    for line in lines(found, not no_prompts):
        print(line)
    if len(cells) > 1:
        terminal.warn(f"This is one of {len(cells):,} matches that fit. To choose another, see --help.")
