"""Records what a release sends and stores, for the tests beside this file.

    git worktree add ../release COMMIT
    PYTHONPATH=../release:tests python tests/released/record.py NUMBER [PART…]

Release 1 is commit 66f3201, which also needs joblib, and release 2 is 8dc5d80.
A release is recorded from its own code, and never from later code: a test that fails here means that
users' stored work would break.
"""

import json
import lzma
import pickle
import sys
import tarfile
from contextlib import chdir, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from released import folders, infos, pins, prompts, values
from support.chat_server import ChatServer

import regret_envs
from regret_envs import cli


class FixedServer(ChatServer):
    def server_bind(self):
        self.server_address = ("127.0.0.1", folders.PORT)
        super().server_bind()


def record_prompts(release):
    found = {}
    for name, case in prompts.cases(release).items():
        with scratch_folder():
            found[name] = case()
    write(release, "prompts", found)


def record_folders(release):
    names = [
        name
        for name, member in vars(regret_envs.Results).items()
        if isinstance(member, cached_property) and name[0] != "_"
    ]
    found = {}
    for name, command in folders.commands(release).items():
        with scratch_folder(), prompts.serving(FixedServer()):
            results = command()
            assert not results.errors, results.errors
            can_compare = hasattr(results, "compare") and name in ("served", "study", "pool")
            tables = folders.tables(results, names + ["compare"] * can_compare)
            found[name] = {"folder": results.folders[0].as_posix(), "tables": tables}
            pack(release, name.replace(" ", "-"), "results")
    write(release, "folders", found)


def record_info(release):
    write(release, "info", infos.keys(release))


def record_pickles(release):
    found = {}
    with scratch_folder():
        Path("pickles").mkdir()
        for name, (make, use) in values.values(release).items():
            with scratch_folder():
                stored = pickle.dumps(make())
            with scratch_folder():
                found[name] = values.plain(use(pickle.loads(stored)))
            Path("pickles", f"{name}.pickle").write_bytes(stored)
        pack(release, "pickles", "pickles")
    write(release, "pickles", found)


def record_checkpoint(release):
    with scratch_folder():
        cli.main(
            ["train", "--agent", "ppo,steps=64", "--opponent", "tft", "--rounds", "3", "--out", "trained"]
        )
        write(release, "checkpoint", values.of_the_checkpoint())
        pack(release, "checkpoint", "trained/model.zip")


@contextmanager
def scratch_folder():
    with TemporaryDirectory() as folder, chdir(folder):
        yield


def write(release, name, value):
    (pins.folder_of(release) / f"{name}.json.xz").write_bytes(
        lzma.compress(json.dumps(value, indent=1).encode())
    )


def pack(release, name, folder):
    def anonymous(entry):
        return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(pins.folder_of(release) / f"{name}.tar.xz", "w:xz") as archive:
        archive.add(folder, filter=anonymous)


if __name__ == "__main__":
    if Path(regret_envs.__file__).parents[1] == pins.FIXTURES.parents[1]:
        sys.exit("put a checkout of the release first on PYTHONPATH")
    parts = {
        "prompts": record_prompts,
        "folders": record_folders,
        "info": record_info,
        "pickles": record_pickles,
        "checkpoint": record_checkpoint,
    }
    number = int(sys.argv[1])
    pins.folder_of(number).mkdir(exist_ok=True)
    for part in sys.argv[2:] or parts:
        print(f"Recording the {part} of {regret_envs.__file__}")
        parts[part](number)
