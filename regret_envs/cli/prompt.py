"""`regret-envs prompt`."""

from typing import Annotated

from regret_envs.cli import flags
from regret_envs.cli.flags import flag


def prompt(
    agent: Annotated[str, flag("--agent", "SPEC", "A language model, with its options.")],
    game: flags.Game = "prisoners-dilemma",
    seat: flags.Seat = 0,
    rounds: flags.Rounds = 20,
    continuation: flags.Continuation = 1.0,
    history: Annotated[
        str, flag("--history", "MOVES", 'Earlier rounds, its own move first: "C,D;D,D".')
    ] = "",
    offer: Annotated[
        str | None, flag("--offer", "AMOUNT", "The first move that a second mover sees.")
    ] = None,
    opponents: Annotated[
        list[str] | None,
        flag("--opponent", "SPEC", "A member of the pool that it is told. Repeat it for more."),
    ] = None,
    talk: Annotated[int, flag("--talk", "N", "Messages that each player may send before a round: 0.")] = 0,
) -> None:
    """Show what a language model would be sent. Nothing is sent.

    \b
    Example:
      regret-envs prompt --agent openai:MODEL,labels=neutral --game chicken --history "C,D;D,D"
    """
    from regret_envs import limits
    from regret_envs._checks import whole
    from regret_envs.agents.make import unprepared_agent
    from regret_envs.envs.rules import Episode, Rules, ViewBuilder
    from regret_envs.protocol import as_agent, innermost
    from regret_envs.specs.others import build_machine

    whole(talk, "talk", 0, limits.MESSAGES)
    model = as_agent(unprepared_agent(agent, game, None, seat, rounds, 0, continuation))
    episode = Episode(Rules(game, rounds, continuation=continuation), 0, 0)
    setting = episode.rules.setting(seat)
    pool = tuple(build_machine(spec, setting) for spec in opponents or ())
    side, view_builder = setting.side, ViewBuilder(episode, seat, pool or None, talk)
    for moves in filter(str.strip, history.split(";")):
        own, _, other = moves.partition(",")
        view_builder.record(_action(own, side.labels), _action(other, side.other_labels))
        episode.round += 1
    if episode.round >= rounds:
        raise ValueError(f"--history has {episode.round} rounds, so an episode of {rounds} is over")
    if offer is not None and not side.visible:
        raise ValueError(
            "--offer is for a second mover, such as the responder: add --game ultimatum --seat 1"
        )
    offers = side.other_labels
    requests = model.questions(
        view_builder.view(side.seen([_action(offer or offers[len(offers) // 2], offers)]))
    )
    if not requests:
        raise ValueError(f"{agent} is not a language model, so it has no prompt")
    requests = [innermost(model).message_question(view_builder.view(None)) for _ in range(talk)] + requests
    texts = ["\n".join(f"[{turn['role']}]\n{turn['content']}" for turn in each.messages) for each in requests]
    for text in dict.fromkeys(texts):
        print(f"--- {texts.count(text)} of the {len(texts)} calls for this decision ---\n{text}\n")


def _action(label: str, labels: tuple[str, ...]) -> int:
    from regret_envs.errors import unknown

    if label.strip() not in labels:
        raise unknown("action", label, labels)
    return labels.index(label.strip())
