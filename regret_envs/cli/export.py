"""`regret-envs export`."""

from pathlib import Path
from typing import Annotated

import typer

from regret_envs.cli.flags import flag


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    out: Annotated[Path | None, flag("--out", "FILE", "Where to write: DIR.export.tar.xz.")] = None,
    agents: Annotated[
        list[str] | None, flag("--agent", "LABEL", "Only this agent of a run. Repeat it for more.")
    ] = None,
    note: Annotated[
        str, flag("--note", "TEXT", "Words for the reader, such as the command that made the run.")
    ] = "",
) -> None:
    """Write a run's results to one small file, without prompts, replies, keys, addresses or paths.

    `report` takes such a file wherever it takes a folder.

    \b
    Example:
      regret-envs export results/a --out mine.tar.xz
    """
    from regret_envs.api import folders

    written = folders.export(folder, out, agents=agents, note=note)
    print(f"Exported: {written} ({written.stat().st_size / 1000:,.0f} kB)")
