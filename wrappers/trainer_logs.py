"""Which of a certificate's numbers go to a trainer's logger, and under what names."""

from collections import Counter
from collections.abc import Container, Mapping
from typing import Any

from regret_envs.certificate.fields import NEED_A_BELIEF, STEP_NUMBERS
from regret_envs.certificate.scored import REGRET_KINDS

PREFIXES = tuple(kind.prefix for kind in REGRET_KINDS)


def logged_fields(has_belief: bool, among: Container[str] = STEP_NUMBERS) -> list[str]:
    return [
        name
        for name in STEP_NUMBERS
        if name in among and name != "lipschitz" and (has_belief or name not in NEED_A_BELIEF)
    ]


class SeatLog:
    """Reads one seat's numbers from the infos of a `CertificateWrapper`, for one episode."""

    def __init__(self) -> None:
        self._sums, self._rounds = Counter[str](), 0

    def read(self, info: Mapping[str, Any]) -> dict[str, float]:
        """A round's numbers. With the last round come the episode's sums, as `episode_regret` and so on."""
        certificate = info["certificate"]
        if not certificate["has_opponent_policy"]:
            raise ValueError(
                "the environment's situation() gives no opponent_policy, so regret is known only in hindsight"
            )
        numbers = {
            prefix + name: float(info[f"{prefix}certificate"][name])
            for prefix in PREFIXES
            if f"{prefix}certificate" in info
            for name in logged_fields(certificate["has_belief"], certificate)
        }
        if "action" in info and "opponent_action" in info:  # the game's own payoff, whatever a wrapper pays
            numbers["reward"] = float(certificate["payoffs"][info["action"], info["opponent_action"]])
        elif "payoff" in info:
            numbers["reward"] = float(info["payoff"])
        self._sums.update(numbers)
        self._rounds += 1
        if (
            info.get("certificate_totals", {}).get("rounds") == self._rounds
        ):  # the last round, and we read them all
            numbers |= {f"episode_{name}": total for name, total in self._sums.items()}
        return numbers
