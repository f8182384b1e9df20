import subprocess
import sys

import regret_envs

EVERY_TABLE = """
import functools, sys
import regret_envs

registered = set(sys.modules)
results = regret_envs.load("run")
for name, member in vars(type(results)).items():
    if isinstance(member, functools.cached_property):
        getattr(results, name)
results.compare("hedge", "bayes-optimal")
print(*set(sys.modules) - registered)
"""


def test_the_tables_import_nothing_that_plays_or_draws():
    agents, pool = ["hedge", "bayes-optimal"], ["tft", "all-d"]
    regret_envs.run(games="chicken", agents=agents, opponents=pool, told="pool", out="run", report=False)
    imported = subprocess.check_output([sys.executable, "-c", EVERY_TABLE], text=True).split()
    assert "regret_envs.analysis.results" in imported
    plays = [f"regret_envs.{name}" for name in ("runs", "agents", "wrappers", "envs", "logs", "report")]
    assert not [name for name in imported if name.startswith((*plays, "matplotlib", "jinja2"))]
