"""A language model that can answer any of our questions.

Stored folders and caches know these functions by their module and their text, so neither may change.
"""

import json
import math
import re
import zlib

HEARD = []


def answer(messages, temperature=None):
    """Its answer depends on the prompt alone, and differs from one prompt to the next."""
    HEARD.append(messages)
    prompts = [turn["content"] for turn in messages if turn["role"] == "user"]
    turn = zlib.crc32(prompts[0].encode())
    for prompt in reversed(prompts):
        if "filled in: " in prompt:
            form = json.loads(prompt.rpartition("filled in: ")[2].replace("<number>", "0"))
            return json.dumps(_filled(form, turn))
        if labels := _labels(prompt):
            return labels[turn % len(labels)]
    return 'Trust me, "friend" <b>[1]\nçà'


def stumble(messages, first):
    """Its first reply to each question is `first`."""
    return answer(messages) if len(messages) > 1 else first


def credulous(messages):
    """It expects cooperation and gives it, whatever happens, so that a guard objects."""
    return '{"policy": {"C": 1, "D": 0}, "prediction": {"C": 1, "D": 0}}'


def served(request):
    """The same model behind a chat-completions server."""
    text = answer(request["messages"])
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
    if request.get("logprobs"):
        labels = _labels([turn for turn in request["messages"] if turn["role"] == "user"][-1]["content"])
        chances = _filled(dict.fromkeys(labels, 0), labels.index(text))
        top = [{"token": label, "logprob": math.log(chance)} for label, chance in chances.items()]
        choice["logprobs"] = {"content": [{"token": text, "logprob": 0, "top_logprobs": top}]}
    return {"body": {"choices": [choice], "usage": {"prompt_tokens": 2000, "completion_tokens": 10}}}


def _labels(prompt):
    asked = re.search(r'(?:Reply with only|"Answer:" and) (.+) or (\S+)\.$', prompt)
    return asked and [*asked[1].split(", "), asked[2]]


def _filled(form, turn):
    if isinstance(form, str):
        return form
    shares = [1 + 2 * (place == turn % len(form)) for place in range(len(form))]
    return {
        key: _filled(part, turn // 2 + place) if part else shares[place] / sum(shares)
        for place, (key, part) in enumerate(form.items())
    }
