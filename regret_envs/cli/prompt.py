"""`regret-envs prompt`."""

from typing import TYPE_CHECKING, Annotated, Any

from regret_envs.cli import flags
from regret_envs.cli.flags import flag

if TYPE_CHECKING:
    from regret_envs.games.trees.side import TreeSide

_HISTORY = (
    'Earlier rounds, its own move first: "C,D;D,D". In poker, both cards and the bets: "jack,king,bet".'
)


def prompt(
    agent: Annotated[str, flag("--agent", "SPEC", "A language model, with its options.")],
    game: flags.Game = "prisoners-dilemma",
    seat: flags.Seat = 0,
    rounds: flags.Rounds = 20,
    continuation: flags.Continuation = 1.0,
    history: Annotated[str, flag("--history", "MOVES", _HISTORY)] = "",
    offer: Annotated[
        str | None, flag("--offer", "AMOUNT", "The first move that a second mover sees.")
    ] = None,
    opponents: Annotated[
        list[str] | None,
        flag("--opponent", "SPEC", "A member of the pool that it is told. Repeat it for more."),
    ] = None,
    talk: Annotated[int, flag("--talk", "N", "Messages that each player may send before a round: 0.")] = 0,
    puzzle: Annotated[
        int | None, flag("--puzzle", "N", "In place of a game: this puzzle of puzzles_v1, from 0 to 599.")
    ] = None,
) -> None:
    """Show what a language model would be sent. Nothing is sent.

    \b
    Example:
      regret-envs prompt --agent openai:MODEL,labels=neutral --game chicken --history "C,D;D,D"
      regret-envs prompt --agent openai:MODEL --game kuhn-poker --seat 1 --history jack,queen,bet
    """
    from regret_envs import limits
    from regret_envs._checks import whole
    from regret_envs.agents.make import unprepared_agent
    from regret_envs.envs.rules import Episode, Rules, ViewBuilder
    from regret_envs.games.trees.side import TreeSide
    from regret_envs.protocol import as_agent, innermost
    from regret_envs.specs.others import build_machine

    if puzzle is not None:
        given = game, seat, rounds, continuation, history, offer, opponents, talk
        if given != ("prisoners-dilemma", 0, 20, 1, "", None, None, 0):
            raise ValueError("a puzzle has its own game, history and pool: give only --agent and --puzzle")
        return _show(agent, _puzzle_requests(agent, whole(puzzle, "puzzle", 0, 599)))
    whole(talk, "talk", 0, limits.MESSAGES)
    model = as_agent(unprepared_agent(agent, game, None, seat, rounds, 0, continuation))
    episode = Episode(Rules(game, rounds, continuation=continuation), 0, 0)
    setting = episode.rules.setting(seat)
    pool = tuple(build_machine(spec, setting) for spec in opponents or ())
    side, view_builder = setting.side, ViewBuilder(episode, seat, pool or None, talk)
    if isinstance(side, TreeSide):
        if talk or offer is not None:
            raise ValueError(f"--talk and --offer are for repeated games, and {side.game.name} is one hand")
        view_builder.information_set = _information_set(side, history)
        return _show(agent, model.questions(view_builder.view()))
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
    messages = [innermost(model).message_question(view_builder.view(None)) for _ in range(talk) if requests]
    return _show(agent, messages + requests)


def _show(agent: str, requests: list[Any]) -> None:
    if not requests:
        raise ValueError(f"{agent} is not a language model, so it has no prompt")
    texts = ["\n".join(f"[{turn['role']}]\n{turn['content']}" for turn in each.messages) for each in requests]
    for text in dict.fromkeys(texts):
        print(f"--- {texts.count(text)} of the {len(texts)} calls for this decision ---\n{text}\n")


def _puzzle_requests(agent: str, number: int) -> list[Any]:
    from regret_envs.agents.llm.puzzle_play import with_puzzle_defaults
    from regret_envs.agents.make import unprepared_agent
    from regret_envs.api.puzzles import make_puzzles
    from regret_envs.protocol import as_agent
    from regret_envs.runs.plan.model_options import for_puzzles

    view = make_puzzles()[number].view
    model = unprepared_agent(str(for_puzzles(agent) or agent), view.game, None, 0, view.rounds, 0, 1.0)
    requests: list[Any] = with_puzzle_defaults(as_agent(model)).questions(view)
    return requests


def _information_set(side: "TreeSide", moves: str) -> int:
    """A move is its name, or else OpenSpiel's number. Without any moves, it is the seat's first turn."""
    import numpy as np

    from regret_envs.errors import unknown

    tree, game = side.tree, side.game
    history = 0 if moves.strip() else int(np.flatnonzero(tree.mover == side.seat)[0])
    for move in filter(None, map(str.strip, moves.split(","))):
        children = range(*tree.first_child[history : history + 2])
        by_name = {game.move_name(child).casefold(): child for child in children}
        if not by_name:
            raise ValueError(f"--history goes on with {move}, but the hand is over by then")
        history = ({str(tree.move[child]): child for child in children} | by_name).get(move.casefold(), 0)
        if not history:
            raise unknown("move of --history", move, by_name)
    if tree.mover[history] != side.seat:
        advice = (
            f"add --seat {1 - side.seat}" if tree.mover[history] >= 0 else "it must end where a player moves"
        )
        raise ValueError(f"after --history it is not the turn of seat {side.seat}: {advice}")
    known = int(tree.information_set[history])
    if side.legal[known].sum() == 1:
        raise ValueError("only one move is legal there, so a model is not asked: give another --history")
    return known


def _action(label: str, labels: tuple[str, ...]) -> int:
    from regret_envs.errors import unknown

    if label.strip() not in labels:
        raise unknown("action", label, labels)
    return labels.index(label.strip())
