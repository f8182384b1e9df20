import pandas as pd
import pytest
from support.cluster import local_ray
from support.common import played, stored_rows
from support.players import Fixed, Mortal


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_rows(tmp_path):
    grid = {"games": ["chicken", "biased"], "opponents": ["random", "hedge"], "episodes": 3}
    played("here", agents={"own": Fixed(), "tft": "tft"}, **grid)
    # The workers cannot import the tests' modules, so the policy's code has to travel with its task.
    with local_ray(2):
        played("there", agents={"own": Mortal(str(tmp_path / "died")), "tft": "tft"}, ray="auto", **grid)
    assert (tmp_path / "died").exists()
    pd.testing.assert_frame_equal(stored_rows("here"), stored_rows("there"))
