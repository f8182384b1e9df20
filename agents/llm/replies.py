"""Finding a reply's final answer. Anything in doubt raises `UnusableReply`, whose text is shown to the model.

That text is part of the next prompt, and so of a cache's key. Released reasons must keep their words.
"""

import re
from typing import Literal

from regret_envs import limits

_THOUGHT = r"(?:\w{1,20}:)?(?:think|thinking|thoughts?|reason|reasoning|reflection|analysis|scratchpad)"
# The last form in each is what remains of gpt-oss's channels where a server drops its special tokens.
_START_OF_THOUGHT = re.compile(
    rf"[<\[◁]{_THOUGHT}[>\]▷]|<\|channel\|?>(?:analysis|thought)|<\|(?:begin_of_thought|start_thinking)\|>"
    r"|(?-i:(?:\A\s*|assistant)(?:analysis|commentary)(?=[\w{]))",
    re.IGNORECASE,
)
_END_OF_THOUGHT = re.compile(
    rf"[<\[◁]/{_THOUGHT}[>\]▷]|<\|channel\|>final<\|message\|>|<channel\|>|<\|(?:end_of_thought|end_thinking)\|>"
    r"|(?-i:assistant\s?final)",
    re.IGNORECASE,
)
_MARKUP = re.compile(
    r"(?:[<◁][|\uff5c]?|\[(?=/))(?P<closes>/?)(?P<name>[^\W\d][\w:▁-]{0,60})"
    r'(?: \w+="[^"<>]{0,99}"){0,9}[|\uff5c]?[>\]▷]'
)
# Markup that is known to hold no thought: around an answer, within prose, or at the end of a turn.
_PLAIN_MARKUP = re.compile(
    r"(?:begin_of_|end_of_|start_|end_|final_?)?(?:answer|response|output|result|solution|json|box|text|turn)"
    r"|final|number|b|i|p|br|em|strong|code|pre|s|end|return|im_end|eot_id|endoftext",
    re.IGNORECASE,
)
_JSON_STRING = re.compile(r"""(?<=[{\[,:])\s{0,99}+("(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')(?=\s{0,99}+[:,\]}])""")


class UnusableReply(ValueError):
    """A reply that cannot be used. `problem` says why in one word, for templates in other languages."""

    def __init__(
        self, reason: str, problem: Literal["form", "labels", "numbers", "refusal"] = "form"
    ) -> None:
        super().__init__(reason)
        self.problem = problem


def after_thinking(text: str) -> str:
    """What follows the model's last thought. A chat template may have opened the thought for it."""
    if len(text) > limits.REPLY_CHARACTERS:
        raise UnusableReply(f"it is longer than {limits.REPLY_CHARACTERS:,} characters")
    bare = with_blank_strings(text)
    start = max((end.end() for end in _END_OF_THOUGHT.finditer(bare)), default=0)
    if opened := _START_OF_THOUGHT.search(bare[start:]):
        raise UnusableReply(f"its {opened[0].strip()} block never ends")
    if len(text) - start > limits.ANSWER_CHARACTERS:
        raise UnusableReply(f"it is longer than {limits.ANSWER_CHARACTERS:,} characters")
    return text[start:]


def final_answer(text: str) -> str:
    """The part of a reply that may hold its decision, which is empty if there is no such part.

    Each family of models marks its thoughts in its own way. So any markup that is not known to be plain is
    taken for a thought: the answer follows it, and there is none while it is open.
    """
    text, start, still_open = after_thinking(text), 0, set[str]()
    for mark in _MARKUP.finditer(with_blank_strings(text)):
        if not _PLAIN_MARKUP.fullmatch(name := mark["name"]):
            start, still_open = mark.end(), still_open - {name} if mark["closes"] else still_open | {name}
    return "" if still_open else text[start:]


def with_blank_strings(text: str) -> str:
    """The text with spaces in place of its JSON strings, whose braces and tags are only characters."""
    return _JSON_STRING.sub(lambda string: " " * len(string[0]), text)
