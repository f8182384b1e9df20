"""Strategies, learners, networks and language models, all behind one policy interface."""

from typing import TYPE_CHECKING

from regret_envs import _lazy
from regret_envs.agents.guard import Guard
from regret_envs.agents.make import make_agent
from regret_envs.policy import Decision, Policy, View

if TYPE_CHECKING:
    from regret_envs.agents.llm.backend import Reply
    from regret_envs.agents.llm.function import ChatAgent
    from regret_envs.agents.llm.text_wrapper import TextWrapper
else:
    __getattr__ = _lazy.attributes(
        __name__, {"llm.backend": "Reply", "llm.function": "ChatAgent", "llm.text_wrapper": "TextWrapper"}
    )

__all__ = ["ChatAgent", "Decision", "Guard", "Policy", "Reply", "TextWrapper", "View", "make_agent"]
