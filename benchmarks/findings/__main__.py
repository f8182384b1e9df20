"""Makes the tables and figures of docs/findings.md again: `python -m benchmarks.findings DATA [FIGURES]`.

DATA is a folder with the public files that the page names.
"""

import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from regret_envs.benchmarks.findings import fairgame, people, predictions, thinking, whole_policy

STUDIES = (thinking, predictions, fairgame, whole_policy, people)


def main(data: str, figures: str = ".") -> None:
    drawn = Path(figures).resolve()
    with TemporaryDirectory() as scratch, chdir(data):
        for study in STUDIES:
            print(*study.lines(Path(scratch), drawn), "", sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
