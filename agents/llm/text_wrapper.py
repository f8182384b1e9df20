"""One of our Gymnasium environments as text, for training a language model."""

from dataclasses import replace
from typing import Any, Literal

import gymnasium
from gymnasium.utils import RecordConstructorArgs

from regret_envs._checks import whole
from regret_envs.agents.llm import moves
from regret_envs.agents.llm.idle_options import idle_options, refuse_idle
from regret_envs.agents.llm.options import ModelOptions
from regret_envs.agents.llm.prompts import Prompter
from regret_envs.agents.llm.replies import UnusableReply
from regret_envs.certificate.scored import AVOIDABLE, LOOKAHEAD, RegretKind, scored_regret
from regret_envs.envs.rules import Episode, ViewBuilder, require_running
from regret_envs.envs.single import GameEnv
from regret_envs.envs.trees.single import HandEnv
from regret_envs.errors import EpisodeFailed, unknown
from regret_envs.games import Strategy
from regret_envs.games.values import expected_rounds
from regret_envs.specs.others import build_machine
from regret_envs.wrappers.certificate import CertificateWrapper

_CHOICES = {"reward": ("points", "regret"), "unreadable": ("forfeit", "raise"), "told": ("nothing", "pool")}
_NO_CHOICE = "You have no choice to make yet. Reply with anything."


class _DefaultNumber(int):
    """A default that can be told from the same number given on purpose."""


_USUAL_PROMPT = _DefaultNumber(2)


class AnyText(gymnasium.Space[str]):
    """Gymnasium's `Text` needs a list of characters, and a model may write any. This samples `examples`."""

    def __init__(self, examples: tuple[str, ...]) -> None:
        super().__init__(dtype=str)
        self.examples = examples

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return self.examples[self.np_random.integers(len(self.examples))]

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AnyText) and other.examples == self.examples


class TextWrapper(gymnasium.Wrapper[str, str, Any, Any], RecordConstructorArgs):
    """The observation is a prompt, and the action is the reply. After the last round the prompt is empty.

    A step's `info` holds `readable`. If that is true, it also holds all that `CertificateWrapper` gives.
    If it is false, no move was made, and `reason` says what was wrong with the reply.
    In a game of turns a forced move is made for the model, within the step before it.

    Args:
        env: one of our Gymnasium environments, under any wrappers. If none is a `CertificateWrapper`, one
            is added, with lookahead where the opponent is a strategy.
        reward: "points", or "regret" for minus the `played_regret` that a run would score: avoidable if
            it is told the pool, or else lookahead if that is certified, or else one-step.
        unreadable: "forfeit" ends the episode, with the least reward that the rounds left could have given.
            "raise" raises `EpisodeFailed`, and the step can be tried again.
        reasks: how often in a round to ask again first. Such a step has reward 0.
        told: "pool" describes the environment's opponents in the prompt, and certifies avoidable regret.
        labels, story, tell_rounds, reasoning, window, template, prompt: as for any language model. The
            default prompt is 2 or, in a game of turns, 3.

    >>> env = TextWrapper(gymnasium.make("RegretEnvs/PrisonersDilemma-v0", opponent="tft"))
    >>> prompt, _ = env.reset(seed=0)
    >>> env.step("I play D.")[-1]["lookahead_certificate"]["played_regret"]
    1.0
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        *,
        reward: Literal["points", "regret"] = "points",
        unreadable: Literal["forfeit", "raise"] = "forfeit",
        reasks: int = 0,
        told: Literal["nothing", "pool"] = "nothing",
        labels: str | list[str] | None = None,
        story: str = "",
        tell_rounds: bool = True,
        reasoning: bool = False,
        window: int | None = None,
        template: str | None = None,
        prompt: int = _USUAL_PROMPT,
    ) -> None:
        if prompt is _USUAL_PROMPT:
            prompt = 3 if isinstance(getattr(env, "unwrapped", None), HandEnv) else 2
        choices = {"reward": reward, "unreadable": unreadable, "told": told}
        wording: dict[str, Any] = {
            "labels": labels,
            "story": story,
            "tell_rounds": tell_rounds,
            "reasoning": reasoning,
            "window": window,
            "template": template and str(template),
            "prompt": prompt,
        }
        RecordConstructorArgs.__init__(self, reasks=reasks, **choices, **wording)  # type: ignore[arg-type]
        for name, value in choices.items():
            if value not in _CHOICES[name]:
                raise unknown(f"value of {name}", value, _CHOICES[name])
        if not isinstance(game := getattr(env, "unwrapped", None), GameEnv | HandEnv):
            raise ValueError(
                f"TextWrapper takes one of our Gymnasium environments, not {type(game or env).__name__}: "
                "for several at once, wrap each and put them in a SyncVectorEnv"
            )
        if told == "pool" and game.machine is None:
            raise ValueError('told="pool" needs opponents that are finite-state strategies, such as "tft"')
        if not game.rules.clock:
            raise ValueError(
                "a prompt tells the round, so TextWrapper cannot honour clock=False: "
                "leave that out, and hide the number of rounds with tell_rounds=False"
            )
        has_regret = isinstance(game, GameEnv) or game.machine is not None
        if reward == "regret" and not has_regret:
            game.coming()  # it raises, and says what is needed
        if has_regret and not env.has_wrapper_attr("declare"):
            certified: Any = CertificateWrapper(env, game.machine is not None, avoidable=told == "pool")
            env = certified
        gymnasium.Wrapper.__init__(self, env)
        self._inner = env  # the same as `self.env`, but typed to take numbers as actions
        self._game, self._raises = game, unreadable == "raise"
        self._regret = _rewarded_regret(env, is_told=told == "pool") if reward == "regret" else None
        self._reasks, self._options = whole(reasks, "reasks", 0, 100), ModelOptions(**wording)
        self._pool = _told_pool(game, prompt) if told == "pool" else None
        self._read = moves.worked_out_label if isinstance(game, HandEnv) else moves.label
        opening = ViewBuilder(Episode(game.rules, 0, 0), game.seat, self._pool).every_view()[0]
        self._prompter = Prompter(opening, self._options)
        if self._pool and not (self._prompter.wording.describes_pool or template):
            raise ValueError(
                f'prompt={prompt} does not describe a pool: told="pool" needs prompt=2 or prompt=3'
            )
        idle = idle_options(replace(self._options, method="move"), opening, is_local=False)
        refuse_idle(idle, self._options.changed())
        self._question = {"question": "policy", "answers": self._prompter.own, "reasoning": reasoning}
        self.action_space = self._replies = AnyText(self._prompter.own)
        self.observation_space = AnyText((self._prompter.render(opening, False, **self._question),))
        self._episode: Episode | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        info = self.env.reset(seed=seed, options=options)[1]
        self._episode = require_running(self._game.episode)
        self._view_builder = ViewBuilder(self._episode, self._game.seat, self._pool)
        return self._next_prompt(), info

    def step(self, action: str) -> tuple[str, Any, bool, bool, dict[str, Any]]:
        require_running(self._episode)
        if not isinstance(action, str):
            raise ValueError(f"the action must be the model's reply as text, not {type(action).__name__}")
        try:
            move = 0 if self._prompt == _NO_CHOICE else self._read(action, self._prompter.own)
        except UnusableReply as fault:
            return self._without_a_move(fault)
        reward, terminated, truncated, info = self._play(self._view.legal[move] if self._view.legal else move)
        prompt = ""
        while not (terminated or truncated) and (prompt := self._next_prompt()) == _NO_CHOICE:
            more, terminated, truncated, later = self._play(min(self._view.legal or ()))
            prompt, reward = "", reward + more
            info = later | info | {"action_mask": later["action_mask"]}
        return prompt, reward, terminated, truncated, info | {"readable": True}

    def _play(self, action: int) -> tuple[Any, bool, bool, dict[str, Any]]:
        _, reward, terminated, truncated, info = self._inner.step(action)
        if isinstance(self._game, GameEnv):
            self._view_builder.record(info["action"], info["opponent_action"])
        if self._regret:
            reward = 0.0 - info[self._regret.info_key]["played_regret"]  # a plain minus would give -0.0
        return reward, terminated, truncated, info

    def _next_prompt(self) -> str:
        game, self._tries = self._game, 0
        self._view_builder.information_set = game.information_set()
        view = self._view = self._view_builder.view(game.match.seen(game.place) if game.match else None)
        if view.legal or game.rules.draws_table:
            self._prompter = Prompter(view, self._options)
            self._question["answers"] = self._prompter.own
            self._replies.examples = self._prompter.own
        is_forced = len(view.legal or ()) == 1
        self._prompt = _NO_CHOICE if is_forced else self._prompter.render(view, False, **self._question)
        return self._prompt

    def _without_a_move(self, fault: UnusableReply) -> tuple[str, float, bool, bool, dict[str, Any]]:
        view, (least, most) = self._view, self._game.side.reward_range
        info = {"readable": False, "reason": str(fault), "round": view.round}
        if self._tries < self._reasks:
            self._tries += 1
            again = self._prompter.reask(view, False, fault, **self._question)
            return f"{self._prompt}\n\n{again}", 0.0, False, False, info
        if self._raises:
            raise EpisodeFailed(f"the reply cannot be used: {fault}", info)
        self._episode = None
        rounds_left = expected_rounds(view.rounds - view.round, view.continuation)
        if self._regret:
            return "", float((least - most) * rounds_left), True, False, info
        return "", float(least if view.legal else least * rounds_left), True, False, info  # a hand pays once


def _told_pool(game: GameEnv | HandEnv, prompt: int) -> tuple[Strategy, ...]:
    """As a run lists it. The second wording was released with the whole pool as one member."""
    if prompt == 3 and isinstance(game.opponent, list | tuple):
        return tuple(build_machine(member, game.rules.setting(game.seat)) for member in game.opponent)
    assert game.machine
    return (game.machine.strategy,)


def _rewarded_regret(env: gymnasium.Env[Any, Any], is_told: bool) -> RegretKind:
    """A user's own `CertificateWrapper` may certify another regret than the one that fits the prompt."""
    certified = env.get_wrapper_attr("declare").__self__._options.prefixes
    kind = scored_regret(is_told=is_told, has_lookahead=LOOKAHEAD.prefix in certified)
    if is_told and kind.prefix not in certified:
        raise ValueError(
            'told="pool" is rewarded on avoidable regret: give CertificateWrapper avoidable=True'
        )
    if AVOIDABLE.prefix in certified and kind not in (AVOIDABLE, LOOKAHEAD):
        raise ValueError(
            'avoidable regret is for a model that knows the pool: add told="pool", '
            "or give CertificateWrapper lookahead=True"
        )
    return kind
