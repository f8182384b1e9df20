"""`regret-envs report`."""

from pathlib import Path
from typing import Annotated

import typer

from regret_envs.cli import flags
from regret_envs.cli.flags import flag


def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Run folders and exported files.")],
    out: Annotated[
        Path | None, flag("--out", "DIR", "Where to write. For several runs, or a file: results/merged.")
    ] = None,
    reference: Annotated[
        str | None, flag("--reference", "SPEC", "Certify again under this reference.")
    ] = None,
    compare: Annotated[
        tuple[str, str] | None, flag("--compare", "A B", "Also print the paired difference of two agents.")
    ] = None,
    told: Annotated[
        str | None, flag("--told", "WHAT", "Which condition to compare, of several: pool, then nothing.")
    ] = None,
    no_shipped: flags.NoShipped = False,
) -> None:
    """Write the report of one run, or of several merged.

    \b
    Example:
      regret-envs report results/a results/b --reference printed,temperature=0.5 --out results/both
    """
    from regret_envs.analysis.results import with_shipped
    from regret_envs.api.folders import write_report
    from regret_envs.cli import terminal
    from regret_envs.report.words import text_tables

    if told and not compare:
        raise ValueError("--told chooses the condition for --compare: give that too")
    out = out or (folders[0] if len(folders) == 1 and not folders[0].is_file() else Path("results/merged"))
    results = with_shipped(
        write_report(*folders, out=out, reference=reference, shipped=not no_shipped), not no_shipped
    )
    terminal.show_results(results, out, has_page=True)
    if compare:
        terminal.show_text_table(text_tables.difference(results, *compare, told))
