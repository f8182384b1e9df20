"""`make bench`, or `python -m benchmarks.speed [GROUP…]`. Run it when the machine is otherwise idle."""

import os
import sys
from importlib import import_module

GROUPS = ("environments", "poker", "training", "runs", "models", "scale")
_ON_REQUEST = ("against_pgx",)  # in the trainers' environment


def main(groups: list[str]) -> None:
    for variable in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"
    if unknown := set(groups) - {*GROUPS, *_ON_REQUEST}:
        raise SystemExit(f"unknown group {min(unknown)}: choose from {', '.join(GROUPS + _ON_REQUEST)}")
    for group in groups or GROUPS:
        print(f"\n{group}")
        for line in import_module(f"{__package__}.{group}").measure():
            print(f"  {line}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
