"""A Ray instance that talks to nothing beyond loopback."""

import os
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock


@contextmanager
def ray_home():
    """A home folder for Ray's processes, with an empty cluster configuration.

    Without that file, Ray asks the cloud metadata addresses where it runs, even with usage reporting off.
    """
    with TemporaryDirectory() as home, mock.patch.dict(os.environ, HOME=home):
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        yield
