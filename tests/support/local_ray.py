"""A Ray instance that talks to nothing beyond loopback."""

import os
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock


def ray_home():
    """A context in which the home folder holds an empty cluster configuration. Use Ray only inside it.

    Without that file, Ray asks the cloud metadata addresses where it runs, even with usage reporting off.
    """
    return mock.patch.dict(os.environ, HOME=_folder().name)


@cache
def _folder():
    """One for the whole process, because Ray writes its token there only once."""
    folder = TemporaryDirectory()
    Path(folder.name, "ray_bootstrap_config.yaml").write_text("{}")
    return folder
