"""What Gymnasium's and PettingZoo's registries call. Every id takes `game=`, which decides the class."""

from functools import partial
from typing import Any

from gymnasium.vector import AutoresetMode, SyncVectorEnv

from regret_envs import limits
from regret_envs._checks import require_within_limit, whole
from regret_envs.envs.aec import AECGameEnv
from regret_envs.envs.opponents import prepared_opponents
from regret_envs.envs.policy_vector import PolicyVectorEnv
from regret_envs.envs.rendering import RENDER_METADATA
from regret_envs.envs.rules import Rules
from regret_envs.envs.seat import AnyVectorEnv
from regret_envs.envs.single import GameEnv
from regret_envs.envs.tables import GameArgument, named_games
from regret_envs.envs.trees.aec import AECHandEnv
from regret_envs.envs.trees.single import HandEnv
from regret_envs.envs.trees.vector import VectorHandEnv
from regret_envs.envs.vector import VectorGameEnv
from regret_envs.games.trees.game import TreeGame
from regret_envs.specs.others import as_machine, count_members


def make_env(
    game: GameArgument, opponent: Any = None, seat: int = 0, render_mode: str | None = None, **rules: Any
) -> GameEnv | HandEnv:
    if isinstance(game := named_games(game), TreeGame):
        return HandEnv(Rules(game, **rules), opponent, seat, render_mode)
    return GameEnv(game, opponent, seat, render_mode, **rules)


vars(make_env)["metadata"] = RENDER_METADATA  # Gymnasium reads the render modes before it calls


def make_vector_env(
    game: GameArgument,
    num_envs: int = 1,
    opponent: Any = None,
    seat: int = 0,
    render_mode: str | None = None,
    autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
    **options: Any,
) -> AnyVectorEnv:
    """A policy cannot be compiled, so against one the copies step in Python."""
    game = named_games(game)
    rules, mode = Rules(game, **options), AutoresetMode(autoreset_mode)
    whole(num_envs, "num_envs", 1, limits.ENVIRONMENTS)
    require_within_limit(
        num_envs * rules.observation_size(seat), "the observations of this many environments"
    )
    others, is_a_hand = prepared_opponents(opponent, rules, seat), isinstance(game, TreeGame)
    if scripted := as_machine(others):
        members = count_members(opponent, scripted)
        compiled = VectorHandEnv if is_a_hand else VectorGameEnv
        return compiled(rules, scripted, members, num_envs, seat, render_mode, mode)
    makers: list[Any] = [partial(make_env, game, others, seat, render_mode, **options)] * num_envs
    return SyncVectorEnv(makers, autoreset_mode=mode) if is_a_hand else PolicyVectorEnv(makers, mode)


def make_aec_env(
    game: GameArgument, render_mode: str | None = None, max_cycles: int | None = None, **rules: Any
) -> AECGameEnv | AECHandEnv:
    if isinstance(game := named_games(game), TreeGame):
        rounds: dict[str, Any] = {} if max_cycles is None else {"rounds": max_cycles}
        return AECHandEnv(Rules(game, **rounds | rules), render_mode)
    return AECGameEnv(game, render_mode, max_cycles, **rules)
