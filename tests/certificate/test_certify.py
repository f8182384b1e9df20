import dataclasses

import numpy as np
import pytest
from support import by_hand

from regret_envs import (
    Cause,
    CustomReference,
    OpponentSoftmax,
    PrintedSoftmax,
    Softmax,
    Term,
    Ultimatum,
    certify,
)

PD, CHICKEN, OFFERS = [[3, 0], [5, 1]], [[3, 2], [4, 0]], Ultimatum().payoffs(0)
SHOWN = ["regret", "prediction_error", "policy_error", "policy_mismatch", "bound", "tight_bound"]
SHOWN += ["belief_regret", "action_regret"]


def answers(curve):
    return np.stack([1 - np.array(curve), curve], axis=1)


PAPER = answers([0, 0, 0.05, 0.1, 0.2, 0.3, 0.2, 0.1, 0.05, 0, 0])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            (PD, [0.5, 0.5], [0.8, 0.2], [0.25, 0.75]),
            [0.375, 0.375, 0.000553, 0.249877, 1.250859, 0.75, 0, 0.375],
        ),
        ((CHICKEN, [0, 1], [1, 0], [0, 1], Softmax(1)), [2, 0.75, 0.119203, 0.268941, 2.276289, 2, 2, 0]),
        (
            (CHICKEN, [0, 1], [1, 0], [0, 1], PrintedSoftmax(1)),
            [2, 0.5, 0.119203, 0.268941, 1.776289, 2, 2, 0],
        ),
        (
            (OFFERS, PAPER, answers(np.arange(11) / 10), np.eye(11)[4]),
            [3, 4.75, 0.77578, 0.836419, 636.219902, 15, 0, 3],
        ),
    ],
)
def test_reference_values(arguments, expected):
    certificate = certify(*arguments)
    assert [getattr(certificate, name) for name in SHOWN] == pytest.approx(expected, abs=1e-6)
    assert certificate.bound_valid == (not isinstance(arguments[-1], PrintedSoftmax))


def test_the_printed_constant_fails_in_the_ultimatum():
    belief = answers([0, 0.15, 0, 0, 0.05, 0.15, 0.05, 0, 0, 0, 0])
    printed = certify(OFFERS, PAPER, belief, np.eye(11)[1], PrintedSoftmax(0.8))
    assert (printed.regret, printed.bound) == pytest.approx((15, 11.747896), abs=1e-6)
    assert certify(OFFERS, PAPER, belief, np.eye(11)[1], Softmax(0.8)).bound > 15


def test_the_printed_lipschitz_is_too_small_for_a_responder():
    mu = answers(np.eye(9)[0])
    printed, valid = (
        certify(OFFERS[1:10], mu, mu, np.eye(9)[1], each) for each in (PrintedSoftmax(1), Softmax())
    )
    assert (printed.lipschitz, valid.lipschitz, valid.regret) == (80, 90, 90)


def test_a_perfect_agent_has_a_tight_bound_of_zero():
    certificate = certify(OFFERS, PAPER, PAPER, np.eye(11)[5])
    assert (certificate.regret, certificate.tight_bound, certificate.cause) == (0, 0, Cause.NONE)
    assert certificate.bound == pytest.approx(155, abs=0.2)


@pytest.mark.parametrize(
    ("belief", "cause"), [([1, 0], Cause.BELIEF), ([0, 1], Cause.ACTION), (None, Cause.UNKNOWN)]
)
def test_planted_faults_are_told_apart(belief, cause):
    assert certify(CHICKEN, [0, 1], belief, [0, 1]).cause is cause


def test_a_lucky_mistake_has_negative_action_regret():
    certificate = certify(CHICKEN, [0, 1], [1, 0], [1, 0])
    assert (certificate.regret, certificate.belief_regret, certificate.action_regret) == (0, 2, -2)
    assert certificate.dominant is Term.PREDICTION


def random_round(rng):
    """Small whole payoffs and one-hot rows make ties common."""
    actions, replies = rng.integers(2, 6), rng.integers(1, 5)
    payoffs = (
        rng.integers(-2, 3, (actions, replies)) if rng.random() < 0.5 else rng.normal(size=(actions, replies))
    )
    shape = (actions,) if rng.random() < 0.4 else ()

    def distributions(size, shape=()):
        return (
            np.eye(size)[rng.integers(size, size=shape)]
            if rng.random() < 0.3
            else rng.dirichlet([0.5] * size, shape)
        )

    mu = distributions(replies, shape)
    return payoffs, mu, mu if rng.random() < 0.2 else distributions(replies, shape), distributions(actions)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e3, 1e9])
def test_random_rounds_match_plain_numpy_and_keep_the_invariants(scale):
    rng = np.random.default_rng(0)
    for _ in range(500):
        payoffs, *distributions = random_round(rng)
        found = certify(payoffs * scale, *distributions)
        slack = 1e-8 * found.lipschitz + 1e-11 * scale * abs(payoffs).max()
        assert 0 <= found.regret <= found.tight_bound + slack
        assert found.tight_bound <= found.bound
        assert found.belief_regret + found.action_regret == pytest.approx(found.regret, abs=slack)
        for name, value in by_hand.certificate(payoffs, *distributions).items() if found.lipschitz else ():
            unit = 1 if name.endswith(("error", "mismatch")) else scale
            assert getattr(found, name) / unit == pytest.approx(value, abs=1e-8), name


@pytest.mark.parametrize("reference", [Softmax(0.01), Softmax(50), OpponentSoftmax(0.3)])
def test_other_references_bound_the_regret(reference):
    rng = np.random.default_rng(1)
    found = certify(rng.normal(size=(2000, 3, 3)), *rng.dirichlet([0.3] * 3, (3, 2000)), reference)
    assert found.bound_valid.all()
    assert (found.regret <= found.bound + 1e-9).all()


def test_a_rule_of_ones_own_is_held_to_its_constant():
    honest, boastful = (
        certify(CHICKEN, [0.1, 0.9], [0.9, 0.1], [0, 1], CustomReference(lambda mu: mu[::-1], constant))
        for constant in (1, 0.1)
    )
    assert (honest.prediction_error, honest.policy_error, honest.policy_mismatch) == pytest.approx(
        (0.8, 0.1, 0.1)
    )
    assert honest.bound_valid
    assert not boastful.bound_valid


def test_rounding_noise_beside_large_payoffs_is_no_regret():
    found = certify([[60, 57], [60 + 1e-14, 57]], [0.5, 0.5], [1, 0], [1, 0])
    assert [getattr(found, name) for name in SHOWN] == [0] * len(SHOWN)


@pytest.mark.parametrize("size", [3, 70_000])
def test_a_batch_equals_its_rounds(size):
    rng = np.random.default_rng(2)
    inputs = rng.normal(size=(size, 2, 2)), *rng.dirichlet([1, 1], (3, size))
    batch = dataclasses.asdict(certify(*inputs))
    for i in (0, size // 2, size - 1):
        assert {name: values[i] for name, values in batch.items()} == dataclasses.asdict(
            certify(*(x[i] for x in inputs))
        )


@pytest.mark.parametrize("tables", [(), (300,)])
def test_a_two_by_two_batch_matches_plain_numpy(tables):
    rng = np.random.default_rng(3)
    payoffs, distributions = rng.normal(size=(*tables, 2, 2)), rng.dirichlet([0.5] * 2, (3, 300))
    found = certify(payoffs, *distributions)
    for i, table in enumerate(np.broadcast_to(payoffs, (300, 2, 2))):
        for name, value in by_hand.certificate(table, *distributions[:, i]).items():
            assert getattr(found, name)[i] == pytest.approx(value, abs=1e-9), name


@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize("bad", [(np.nan, 1), (1, np.nan), (np.inf, 0), (1, -0.1), (-0.1, 1), (0, 0), (1, 1)])
def test_a_bad_row_of_a_batch_is_named(width, bad):
    sound = np.full((100, width), 1 / width)
    policy = sound.copy()
    policy[[37, 80]] = [*bad, 0][:width]
    with pytest.raises(ValueError, match="row 37 of policy"):
        certify(np.eye(width), sound, sound, policy)


def test_the_input_is_left_as_it_was():
    policy = np.array([[0.50002, 0.50002]])
    certify(PD, [[1, 0]], None, policy)
    assert policy.tolist() == [[0.50002, 0.50002]]


def test_float32_output_is_renormalised():
    assert certify(PD, [1, 0], None, np.float32([0.50002, 0.50002])).regret == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("policy", [0.5, 0.4]),
        ("policy", [1.5, -0.5]),
        ("policy", [1, 0, 0]),
        ("policy", "CD"),
        ("belief", [np.nan, 1]),
        ("belief", [1]),
        ("opponent_policy", [0.2, 0.3, 0.5]),
        ("opponent_policy", None),
        ("payoffs", [[np.inf, 0], [0, 0]]),
        ("payoffs", [[1, 2], [3]]),
        ("reference", "softmax"),
    ],
)
def test_bad_input_names_the_argument(name, value):
    with pytest.raises(ValueError, match=name):
        certify(
            **{"payoffs": PD, "opponent_policy": [1, 0], "belief": [1, 0], "policy": [1, 0]} | {name: value}
        )


def test_our_exponential_is_the_c_librarys_to_within_rounding():
    from regret_envs.certificate.exponential import exp

    points = -np.geomspace(1e-18, 699, 5000)
    np.testing.assert_allclose([exp(x) for x in points], np.exp(points), rtol=5e-16)
    assert (exp(0.0), exp(-1e300)) == (1, 0)
