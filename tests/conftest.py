import gc
import os

import pytest
from hypothesis import HealthCheck, settings
from support.chat_server import ChatServer
from support.slow import is_slow, is_slow_file

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

os.environ.update(RAY_USAGE_STATS_ENABLED="0", OMP_NUM_THREADS="1")
# Ray would swap the loopback address for the machine's, and its workers would starve beside other tests.
os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_worker_niceness="0")
for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "REGRET_ENVS_TRACEBACK"):
    os.environ.pop(name, None)


def pytest_ignore_collect(collection_path, config):
    """Deselecting a slow file is not enough, for pytest would still import it."""
    if config.option.markexpr == "not slow" and collection_path.match("test_*.py"):
        return is_slow_file(collection_path) or None
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for test in filter(is_slow, items):
        test.add_marker("slow")


def pytest_collection_finish():
    """Every library is loaded by now, and each full collection of garbage would walk through them all."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every library, so there a test may not skip for the lack of one."""
    report = yield
    if os.environ.get("CI") and report.skipped and "could not import" in str(report.longrepr):
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server():
    with ChatServer() as running:
        yield running


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process. Returns its status, its output and its errors."""
    from regret_envs.cli import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
