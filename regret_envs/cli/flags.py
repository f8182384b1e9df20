"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option


def flag(name: str, metavar: str, help: str) -> Any:
    return Option(name, metavar=metavar, help=help, show_default=False)


def switch(name: str, help: str) -> Any:
    return Option(name, help=help)


Out = Annotated[Path | None, flag("--out", "DIR", "The run folder. By default, one under results/.")]
Confidence = Annotated[float | None, flag("--confidence", "P", "The level of the confidence bound: 0.95.")]
Context = Annotated[
    str | None, flag("--context", "NAME", "What that bound lets the opponent depend on: last-round.")
]
Primary = Annotated[
    str | None,
    flag("--primary", "MEASURE", "The measure for findings, such as expected_cooperation: the score."),
]
NoReport = Annotated[bool, switch("--no-report", "Write the rows alone: no tables, figures or page.")]
NoShipped = Annotated[
    bool, switch("--no-shipped", "Leave out the results that come with the package for this suite.")
]

# For the commands that take one seat of one game.
Game = Annotated[str, flag("--game", "SPEC", "The game: prisoners-dilemma.")]
Seat = Annotated[int, flag("--seat", "N", "The agent's seat: 0.")]
Rounds = Annotated[int, flag("--rounds", "N", "Rounds in an episode: 20.")]
Continuation = Annotated[float, flag("--continuation", "P", "The chance that play goes on after a round: 1.")]
