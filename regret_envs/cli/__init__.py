"""The command line: it parses, calls the API and prints. Each command imports what it needs when it runs."""

import io
import os
import sys
import warnings

import typer

from regret_envs.cli import audit, export, listing, play, prompt, report, train, transcript
from regret_envs.errors import one_line

app = typer.Typer(
    help="Play repeated games, and certify the regret of every decision.",
    epilog="\b\nExample:\n  regret-envs run --game chicken --opponent tft --agent hedge --agent oracle",
    add_completion=False,
    rich_markup_mode=None,  # Rich would add a tenth of a second to --help
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command("run")(play.run)
app.command("tournament")(play.tournament)
app.command("report")(report.report)
app.command("export")(export.export)
app.command("transcript")(transcript.transcript)
app.command("audit")(audit.audit)
app.command("train")(train.train)
app.command("prompt")(prompt.prompt)
app.command("list")(listing.show)


def main(arguments: list[str] | None = None) -> int:
    """Any warning or error is one line, unless REGRET_ENVS_TRACEBACK is set."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe on Windows cannot take every sign
    try:
        given = sys.argv[1:] if arguments is None else arguments
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
            return int(app(given or ["--help"], prog_name="regret-envs", standalone_mode=False) or 0)
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except Exception as error:
        if os.environ.get("REGRET_ENVS_TRACEBACK"):
            raise
        usage = getattr(error, "format_message", None)
        print(f"error: {' '.join(usage().split()) if usage else one_line(error)}", file=sys.stderr)
        return 2 if usage else 1
