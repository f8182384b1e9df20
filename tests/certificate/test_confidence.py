import numpy as np
import pytest
from scipy.optimize import brentq, linprog
from scipy.special import betaln
from scipy.stats import binom

from regret_envs import ConfidenceBound, Ultimatum
from regret_envs.certificate.confidence import ConfidenceTracker

CHICKEN = np.array([[3.0, 2], [4, 0]])
PAPER = np.array([0, 0.05, 0.1, 0.2, 0.3, 0.2, 0.1, 0.05, 0])


def test_the_reference_interval():
    evidence = ConfidenceBound(CHICKEN, context="none")
    assert [end[0] for end in evidence.interval()] == [0, 1]
    for reply in [0] * 60 + [1] * 40:
        evidence.observe(0, reply)
    assert [end[0] for end in evidence.interval()] == pytest.approx([0.434315, 0.751430], abs=1e-6)
    assert evidence.plug_in_estimate([0, 1]) == pytest.approx(0.2)


@pytest.mark.parametrize("conditional", [False, True])
def test_the_bound_is_the_optimum_of_a_linear_program(conditional):
    rng = np.random.default_rng(0)
    for _ in range(15):
        payoffs, policy = rng.normal(size=(3, 4)), rng.dirichlet([1] * 3)
        evidence = ConfidenceBound(payoffs, context="none", conditional=conditional)
        for _ in range(rng.integers(300)):
            evidence.observe(rng.integers(3), rng.choice(4, p=[0.6, 0.3, 0.1, 0]))
        ends = list(zip(*(end.ravel() for end in evidence.interval()), strict=True))
        sums = np.kron(np.eye(len(ends) // 4), np.ones(4))
        gains = [(best - policy)[:, None] * payoffs for best in np.eye(3)]
        costs = [-(gain.ravel() if conditional else gain.sum(axis=0)) for gain in gains]
        worst = max(-linprog(cost, A_eq=sums, b_eq=np.ones(len(sums)), bounds=ends).fun for cost in costs)
        assert evidence.bound(policy) == pytest.approx(worst, abs=1e-7)


def simulate(payoffs, second, runs):
    """An agent that is ε-greedy on its counts. `second` is the chance of the opponent's second action."""
    rng, conditional, actions = np.random.default_rng(0), np.ndim(second) > 0, len(payoffs)
    confidence_tracker, slots = (
        ConfidenceTracker(payoffs.shape, conditional, 0.95, "none", runs),
        np.arange(runs),
    )
    second = np.broadcast_to(second, actions)
    q = payoffs[:, 0] * (1 - second) + payoffs[:, 1] * second
    counts, held, bounds = np.zeros((runs, actions, 2)), np.ones(runs, bool), []
    for _ in range(1000):
        seen = 1 + (counts if conditional else counts.sum(axis=1, keepdims=True))
        greedy = (payoffs * seen / seen.sum(axis=2, keepdims=True)).sum(axis=2).argmax(axis=1)
        policy = 0.9 * np.eye(actions)[greedy] + 0.1 / actions
        action = np.where(rng.random(runs) < 0.1, rng.integers(actions, size=runs), greedy)
        moves = np.stack([action, rng.random(runs) < second[action]], axis=1)
        bounds.append(
            confidence_tracker.bound_rounds(payoffs, policy, None, slots, np.zeros(runs, bool), moves)[
                "confidence_bound"
            ]
        )
        held &= q.max() - policy @ q <= bounds[-1] + 1e-9
        counts[slots, action, moves[:, 1]] += 1
    return held.mean(), np.mean(bounds, axis=1)[[19, 99, 999]]


@pytest.mark.slow
def test_coverage_and_size_in_the_ultimatum():
    coverage, bounds = simulate(Ultimatum().payoffs(0)[1:10], PAPER, runs=2000)
    assert coverage >= 0.95
    assert bounds / 90 == pytest.approx([0.82, 0.60, 0.30], rel=0.1)


def expected_chicken_bound(n):
    """Summed over every count of C in n rounds. D gains 3p − 2 over C, where p is the chance of C."""
    total = 0
    for k in np.flatnonzero(binom.pmf(range(n + 1), n, 0.6) > 1e-4):
        level = betaln(k + 0.5, n - k + 0.5) - betaln(0.5, 0.5) + np.log(0.05)
        low, high = (
            brentq(lambda p, k=k, level=level: k * np.log(p) + (n - k) * np.log(1 - p) - level, k / n, end)
            for end in (1e-12, 1 - 1e-12)
        )
        defects = 0.95 if 3 * (k + 1) > 2 * (n + 2) else 0.05
        total += binom.pmf(k, n, 0.6) * max((1 - defects) * (3 * high - 2), defects * (2 - 3 * low))
    return total


@pytest.mark.slow
def test_coverage_and_size_in_chicken():
    coverage, bounds = simulate(CHICKEN, 0.4, runs=2000)
    assert coverage >= 0.95
    assert bounds == pytest.approx([expected_chicken_bound(n) for n in (19, 99, 999)], rel=0.04)


@pytest.mark.parametrize(("later", "alarm"), [(0.1, True), (0.9, False)])
def test_the_alarm_sounds_for_an_opponent_that_switches(later, alarm):
    rng, evidence = np.random.default_rng(0), ConfidenceBound(CHICKEN, context="none")
    for chance in [0.9] * 500 + [later] * 200:
        evidence.observe(0, int(rng.random() > chance))
    assert evidence.alarm is alarm


def test_the_default_context_learns_tit_for_tat_and_can_outlast_an_episode():
    evidence, last = ConfidenceBound(CHICKEN), 0
    for action in [*np.random.default_rng(0).integers(2, size=400), 0]:
        evidence.observe(action, last)
        last = action
    assert evidence.context == "last-round"
    assert evidence.bound([0, 1]) == 0
    for keep, expected in ((True, 0), (False, 2)):
        evidence.reset(keep_evidence=keep)
        assert evidence.bound([0, 1]) > 1.9  # the first round is a context of its own
        evidence.observe(0, 0)
        assert evidence.bound([0, 1]) == expected


@pytest.mark.parametrize("bad", [{"confidence": 95}, {"confidence": 1}, {"context": "last"}])
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        ConfidenceBound(CHICKEN, **bad)


@pytest.mark.parametrize("slots", [1, 3])
def test_a_large_game_takes_room_only_for_the_contexts_that_it_meets(slots, monkeypatch):
    rng, rounds = np.random.default_rng(0), 90
    payoffs, policy = rng.normal(size=(5, 397)), rng.dirichlet([1] * 5, rounds)
    moves = np.stack([rng.integers(2, size=rounds), rng.integers(3, size=rounds) * 190], axis=1)
    owners, fresh = np.arange(rounds) % slots, np.arange(rounds) == 60

    def bounds():
        tracker = ConfidenceTracker(payoffs.shape, False, 0.5, None, slots)
        parts = [
            tracker.bound_rounds(payoffs, policy[at], None, owners[at], fresh[at], moves[at])
            for at in np.split(np.arange(rounds), [1, 2, 5, 12, 40])
        ]
        return [[part[name].tolist() for name in part] for part in parts], tracker.evidence.ends.shape[1]

    found, records = bounds()
    monkeypatch.setattr("regret_envs.certificate.confidence._FIRST_ENTRIES", 10**9)
    assert bounds() == (found, 1 + 5 * 397)
    assert records < 100
