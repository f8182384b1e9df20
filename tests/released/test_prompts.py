"""A model is asked what each release asked it, byte for byte, and its replies keep their keys."""

from difflib import unified_diff

import pytest
from released import prompts
from released.pins import RELEASES, pinned

CASES = [(release, name) for release in RELEASES for name in pinned(release, "prompts")]


@pytest.mark.slow
@pytest.mark.parametrize(("release", "name"), CASES)
def test_prompts_keys_fingerprints_and_folder_names_stay_as_they_are(release, name):
    promised, current = pinned(release, "prompts")[name], prompts.cases(release)[name]()
    for player, texts in promised["prompts"].items():
        sent = current["prompts"].get(player, [])
        for number, (old, new) in enumerate(zip(texts, sent, strict=False), 1):
            if new != old:
                change = unified_diff(old.split("\n"), new.split("\n"), "released", "now", lineterm="")
                pytest.fail("\n".join([f"prompt {number} of {player} has changed", *change]), pytrace=False)
        assert len(sent) == len(texts), f"the number of prompts of {player}"
    for what, value in promised.items():
        assert current[what] == value, what
