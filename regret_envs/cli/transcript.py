"""`regret-envs transcript`."""

from pathlib import Path
from typing import Annotated

import typer

from regret_envs.cli.flags import flag, switch


def transcript(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    agent: Annotated[str | None, flag("--agent", "LABEL", "Whose episode.")] = None,
    opponent: Annotated[str | None, flag("--opponent", "LABEL", "Against whom.")] = None,
    game: Annotated[
        str | None,
        typer.Option("--game", "--skill", metavar="NAME", help="In which game, or skill of puzzles."),
    ] = None,
    seat: Annotated[int | None, flag("--seat", "N", "From which seat.")] = None,
    told: Annotated[str | None, flag("--told", "WHAT", "Told what: nothing, pool or opponent.")] = None,
    training_seed: Annotated[int | None, flag("--training-seed", "N", "After which training.")] = None,
    levels: Annotated[
        list[str] | None, flag("--level", "FACTOR=LEVEL", "At which level. Repeat it for more factors.")
    ] = None,
    episode: Annotated[
        int | None,
        typer.Option("--episode", "--pair", metavar="N", help="Which episode or pair, counted from 0."),
    ] = None,
    no_prompts: Annotated[bool, switch("--no-prompts", "Leave the prompts out.")] = False,
) -> None:
    """Print one episode, or one pair of puzzles: messages, prompts, replies and moves.

    Of the episodes that fit the flags, it prints the first.

    \b
    Examples:
      regret-envs transcript results/study --agent small --level story=shop --episode 3
      regret-envs transcript results/puzzles --agent small --skill probing --pair 3
    """
    from regret_envs.analysis import transcript as transcripts
    from regret_envs.analysis.measures.stored_rows import StoredRows
    from regret_envs.cli import terminal
    from regret_envs.cli.pair_text import pair_lines
    from regret_envs.cli.transcript_text import episode_lines
    from regret_envs.report.words.wording import printable

    wanted_levels = {}
    for given in levels or ():
        factor, equals, level = given.partition("=")
        if not equals:
            raise ValueError("--level takes FACTOR=LEVEL, as in --level story=shop")
        wanted_levels[factor.strip()] = level.strip()
    source = StoredRows([folder])
    if source.exported_runs:
        raise ValueError(
            f"{folder} is an exported file, which has no rounds: a transcript needs the run folder"
        )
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
        unit = "pair" if source.manifest.puzzles else "episode"
        raise ValueError(f"{folder} has no such {unit}. {unit.capitalize()}s count from 0")
    for line in (pair_lines if source.manifest.puzzles else episode_lines)(found, not no_prompts):
        print(printable(line))
    if len(cells) > 1:
        choices = "choices of agent and skill" if source.manifest.puzzles else "matchups"
        terminal.warn(f"This is one of {len(cells):,} {choices} that fit. To choose another, see --help.")
