"""The one public wrapper, which becomes the subclass that fits the environment, as `pathlib.Path` does."""

from typing import TYPE_CHECKING, Any, Protocol, TypedDict, Unpack, overload

import gymnasium
import pettingzoo

from regret_envs import _lazy
from regret_envs._checks import flag
from regret_envs.certificate.confidence import checked_confidence, checked_context
from regret_envs.certificate.references import DEFAULT_REFERENCE, Reference, checked_reference
from regret_envs.envs.parallel_vector import ParallelVectorEnv
from regret_envs.envs.seat import AnyVectorEnv
from regret_envs.wrappers.seat_certifier import CertificateOptions
from regret_envs.wrappers.values import NO_REACTION

if TYPE_CHECKING:
    from regret_envs.wrappers.single import SingleCertificateWrapper
    from regret_envs.wrappers.vector import VectorCertificateWrapper

    Untyped = Any  # PettingZoo has no types
else:
    Untyped = object

_SUBCLASSES = {
    gymnasium.Env: "single:SingleCertificateWrapper",
    gymnasium.vector.VectorEnv: "vector:VectorCertificateWrapper",
    pettingzoo.ParallelEnv: "multi_agent:ParallelCertificateWrapper",
    pettingzoo.AECEnv: "multi_agent:AECCertificateWrapper",
}


class _PettingZooEnv(Protocol):
    possible_agents: Any


class _Keywords(TypedDict, total=False):
    lookahead: bool
    reference: Reference
    confidence: float | None
    context: str | None
    avoidable: bool
    values: bool
    bound: bool


class _TakesOptions:
    """`__init__` stands in a class of its own, because mypy would otherwise not read `__new__`."""

    def __init__(
        self,
        env: Any,
        lookahead: bool = False,
        reference: Reference = DEFAULT_REFERENCE,
        confidence: float | None = None,
        context: str | None = None,
        avoidable: bool = False,
        values: bool = False,
        bound: bool = True,
    ) -> None:
        if confidence is None and context is not None:
            raise ValueError("context belongs to the confidence bound: give confidence too, such as 0.95")
        if not bound and reference != DEFAULT_REFERENCE:
            raise ValueError("reference is the rule behind the bound, so it does not go with bound=False")
        level = None if confidence is None else checked_confidence(confidence)
        self._options = CertificateOptions(
            flag(lookahead or False, "lookahead"),
            checked_reference(reference),
            level,
            checked_context(context),
            flag(avoidable or False, "avoidable"),
            flag(values, "values"),
            flag(bound, "bound"),
        )
        self._wrap(env)

    def _wrap(self, env: Any) -> None:
        raise NotImplementedError


class CertificateWrapper(_TakesOptions):
    """Certifies every step of a Gymnasium or PettingZoo environment, and is of the same kind.

    Call `declare` before a step to give the policy and the belief. The step's `info` then holds:

    - `certificate`: every field of `Certificate`; `played_regret`, which is the regret of the action played;
      and copies of `payoffs` and `opponent_policy`;
    - `lookahead_certificate`, of the same form, if `lookahead` is set;
    - `avoidable_certificate`, of the same form, if `avoidable` is set. Its `opponent_policy` is the
      prediction from the episode's evidence;
    - `action_values` and `losses`, if `values` is set: the Q of each action, and the regret in the four
      shares of a run's diagnosis. Both are of avoidable regret if that is certified, and else of lookahead
      regret if that is. Against scripted opponents there are also `table`, `opponent_member` and, with
      `avoidable`, the `posterior` over the pool before the round;
    - `confidence_bound`, `plug_in_estimate`, `drift_alarm` and `confidence_context`, if `confidence` is set;
    - `opponent_certificate`, where a single environment's opponent is a policy. In a group it is
      `opponent_certificates`, with one for each seat that a policy plays, by the player's name;
    - `certificate_totals` on the last step: `rounds`, the sums of the regrets, terms and bounds, and
      in `has_policy`, `has_belief` and `has_opponent_policy` how many rounds had each.

    Args:
        env: one of ours, or any that has `situation(agent=None)`, under any other wrappers.
        lookahead: also certify what each round costs over the rest of the episode. An environment of your
            own needs `lookahead_payoffs()`, which in PettingZoo takes the agent.
        reference: the rule from which the bound's terms are measured.
        confidence: 1 − δ for a bound from the public history alone; see `ConfidenceBound`.
        context: what that bound lets the opponent depend on.
        avoidable: also certify each round against the best play of an agent that knows only the pool of
            opponents, which is the environment's `opponent=[…]`.
        values: also give exact targets to train on. `declare` then takes a `reaction`, as `Decision` does.
        bound: if false, certificates have the regrets and the cause, but no bound or terms. That is faster.

    >>> env = CertificateWrapper(gymnasium.make("RegretEnvs/PrisonersDilemma-v0", opponent="tft"))
    >>> _ = env.reset(seed=0)
    >>> env.declare(policy=[0.25, 0.75], belief=[0.8, 0.2])
    >>> env.step(1)[-1]["certificate"]["regret"]
    0.5
    """

    @overload
    def __new__(
        cls, env: _PettingZooEnv, *args: Any, **options: Unpack[_Keywords]
    ) -> "PettingZooCertificateWrapper": ...
    @overload
    def __new__(
        cls, env: gymnasium.Env[Any, Any], *args: Any, **options: Unpack[_Keywords]
    ) -> "SingleCertificateWrapper": ...
    @overload
    def __new__(
        cls, env: AnyVectorEnv, *args: Any, **options: Unpack[_Keywords]
    ) -> "VectorCertificateWrapper": ...
    def __new__(cls, env: Any = None, *args: Any, **options: Any) -> Any:
        if cls is not CertificateWrapper:
            return object.__new__(cls)
        for kind, subclass in _SUBCLASSES.items():
            if isinstance(env, kind):
                if isinstance(env.unwrapped, ParallelVectorEnv):
                    subclass = "parallel_vector:ParallelVectorCertificateWrapper"
                if hasattr(env.unwrapped, "prospects_against") and kind is pettingzoo.AECEnv:
                    subclass = "whole_strategies:StrategiesCertificateWrapper"
                return object.__new__(_lazy.load(f"{__package__}.{subclass}"))
        raise ValueError(
            f"CertificateWrapper takes a Gymnasium or PettingZoo environment, not {type(env).__name__}; "
            "for Stable-Baselines3's vector environments use CertificateCallback"
        )

    if TYPE_CHECKING:  # what every kind has

        def declare(self, *args: Any, **kwargs: Any) -> None: ...
        def reset(self, *args: Any, **kwargs: Any) -> Any: ...
        def step(self, *args: Any, **kwargs: Any) -> Any: ...


class PettingZooCertificateWrapper(CertificateWrapper, Untyped):  # type: ignore[misc]
    def declare(
        self,
        policy: Any = None,
        belief: Any = None,
        reaction: Any = None,
        *,
        agent: Any = None,
        acceptance: Any = None,
    ) -> None:
        """Give the policy and the belief behind the next action of `agent`.

        In the AEC form that is by default the one to move. `make_parallel_vec` takes a row for each slot.
        """
        if reaction is not None:
            raise ValueError(NO_REACTION)
        self._declare(agent, policy, belief, acceptance)

    def _declare(self, agent: Any, policy: Any, belief: Any, acceptance: Any) -> None:
        raise NotImplementedError
