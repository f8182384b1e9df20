"""`regret-envs train`."""

from pathlib import Path
from typing import Annotated, Any

from regret_envs.cli import flags
from regret_envs.cli.flags import flag

_DEFAULT_GAME = "prisoners-dilemma"


def train(
    agent: Annotated[
        str, flag("--agent", "SPEC", "ppo, a2c, dqn, recurrent-ppo or maskable-ppo, with options: ppo.")
    ] = "ppo",
    game: Annotated[
        str | None, flag("--game", "SPEC", "The game: prisoners-dilemma, unless the agent has train_games=.")
    ] = None,
    opponent: Annotated[
        list[str] | None, flag("--opponent", "SPEC", "The strategy to train against. Repeat it for a pool.")
    ] = None,
    seat: flags.Seat = 0,
    rounds: flags.Rounds = 20,
    continuation: flags.Continuation = 1.0,
    seed: Annotated[int, flag("--seed", "N", "The training seed: 0.")] = 0,
    out: Annotated[Path, flag("--out", "DIR", "Where to write: results/train.")] = Path("results/train"),
) -> None:
    """Train an RL baseline, save it, and plot its certificate over training.

    \b
    Example:
      regret-envs train --agent ppo,steps=40000 --game prisoners-dilemma --opponent tft --out results/ppo
    """
    import pandas as pd

    from regret_envs import _lazy
    from regret_envs._listing import listed
    from regret_envs.agents.make import unprepared_agent
    from regret_envs.certificate.scored import REGRET_KINDS
    from regret_envs.cli import terminal
    from regret_envs.report.figures import fonts
    from regret_envs.report.figures.learning_curve import learning_curve
    from regret_envs.report.figures.style import save
    from regret_envs.specs.build import build_games
    from regret_envs.specs.syntax import parse

    spec = parse(agent)
    if opponent and "train_on" in spec.options:
        raise ValueError("both --opponent and train_on= name whom to train against: keep one")
    listed_games: Any = spec.options.get("train_games")
    first, *others = build_games(game) if game else build_games(listed_games or _DEFAULT_GAME)[:1]
    against = opponent[0] if opponent and len(opponent) == 1 else opponent
    built = unprepared_agent(agent, first, against, seat, rounds, seed, continuation)
    if not hasattr(built, "training_config"):
        raise ValueError(
            f"{agent} has no network to train: choose ppo, a2c, dqn, recurrent-ppo or maskable-ppo"
        )
    if game and others:
        if listed_games:
            raise ValueError("both --game and train_games= name several tables: keep one")
        on_all = str(spec.with_options(train_games=game))
        built = unprepared_agent(on_all, first, against, seat, rounds, seed, continuation)
    config = vars(built)["training_config"]
    if (checkpoint := out / "model.zip").exists():
        raise ValueError(f"{checkpoint} exists already: choose another folder with --out")
    out.mkdir(parents=True, exist_ok=True)
    curve = _lazy.load("regret_envs.agents.rl.checkpoint:train_and_save")(config, checkpoint)
    pd.DataFrame(curve).to_csv(out / "curve.csv", index=False)
    where = "" if listed_games else f" in {game or _DEFAULT_GAME}"
    title = agent + where + (f" against {listed(opponent)}" if opponent else "")
    if not first.kind.is_repeated:  # a hand has no one-step regret: its `regret` is the lookahead regret
        curve = [{key: row[key] for key in row if key != "episode_regret"} for row in curve]
    fonts.warn_of(save(learning_curve(curve, title), out / "curve"))
    for last in [row for row in curve if "episode_reward" in row][-1:]:
        names = {"reward": "return"} | {kind.column: kind.words for kind in REGRET_KINDS}
        *sums, final = (
            f"{words} {last[key]:.2f}" for name, words in names.items() if (key := f"episode_{name}") in last
        )
        terminal.say(f"After {last['timesteps']:,} steps, an episode has {', '.join(sums)} and {final}.")
    terminal.say(f"Figure: {out / 'curve.png'}. Play the checkpoint with --agent sb3:{checkpoint}")
