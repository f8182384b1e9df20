"""The environment ids, the same in Gymnasium's registry and in PettingZoo's two."""

import gymnasium
import pettingzoo

REPEATED_GAMES_BY_ID = {
    "RegretEnvs/PrisonersDilemma-v0": "prisoners-dilemma",
    "RegretEnvs/WinWin-v0": "win-win",
    "RegretEnvs/Chicken-v0": "chicken",
    "RegretEnvs/Unfair-v0": "unfair",
    "RegretEnvs/Biased-v0": "biased",
    "RegretEnvs/StagHunt-v0": "stag-hunt",
    "RegretEnvs/BattleOfTheSexes-v0": "battle-of-the-sexes",
    "RegretEnvs/MatchingPennies-v0": "matching-pennies",
    "RegretEnvs/RockPaperScissors-v0": "rock-paper-scissors",
    "RegretEnvs/Ultimatum-v0": "ultimatum",
    "RegretEnvs/Matrix-v0": "prisoners-dilemma",  # until `game=` names another
    "RegretEnvs/Trust-v0": "trust",
    "RegretEnvs/PublicGoods-v0": "public-goods",
    "RegretEnvs/Volunteer-v0": "volunteer",
}
GAMES_BY_ID = REPEATED_GAMES_BY_ID | {
    "RegretEnvs/KuhnPoker-v0": "kuhn-poker",
    "RegretEnvs/LeducPoker-v0": "leduc-poker",
    "RegretEnvs/LiarsDice-v0": "liars-dice",
    "RegretEnvs/TicTacToe-v0": "tic-tac-toe",
}


def register() -> None:
    for env_id, game in GAMES_BY_ID.items():
        gymnasium.register(
            env_id,
            entry_point="regret_envs.envs.making:make_env",
            vector_entry_point="regret_envs.envs.making:make_vector_env",
            kwargs={"game": game},
            # We enforce the order ourselves. Gymnasium's checker does not recover from a bad first action.
            order_enforce=False,
            disable_env_checker=True,
        )
        pettingzoo.register(
            "parallel", env_id, "regret_envs.envs.parallel:ParallelGameEnv", kwargs={"game": game}
        )
        pettingzoo.register("aec", env_id, "regret_envs.envs.making:make_aec_env", kwargs={"game": game})
