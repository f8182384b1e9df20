"""The kernel against the definition, on each of its paths."""

import numpy as np
import pytest
from support import by_hand
from support.tensors import SHAPES, assert_as_the_kernel, finite_differences, situations, smooth_situation

from regret_envs import PrintedSoftmax, Softmax, certify_tensors
from regret_envs.certificate.fields import FIELDS, NUMBERS

EXAMPLE = [[3, 0], [5, 1]], [0.5, 0.5], [0.8, 0.2], [0.25, 0.75]


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("one_table", [True, False])
@pytest.mark.parametrize("temperature", [None, 0.7])
def test_the_kernel_gives_the_definitions_numbers(shape, one_table, temperature):
    given = situations(*shape, one_table)
    assert_as_the_kernel(certify_tensors(*given, Softmax(temperature)), given, temperature)


def test_the_definition_gives_the_numbers_worked_out_by_hand():
    found = certify_tensors(*EXAMPLE)
    assert {name: getattr(found, name) for name in NUMBERS} == pytest.approx(by_hand.certificate(*EXAMPLE))
    assert found.bound == pytest.approx(1.250859, abs=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_torch_with_several_leading_axes_and_no_belief(shape, torch):
    payoffs, mu, belief, policy = situations(*shape, one_table=False)
    for given in ((payoffs, mu, belief, policy), (payoffs, mu, None, policy)):
        found = certify_tensors(
            *(None if each is None else torch.tensor(each).unflatten(0, (10, 5, 6)) for each in given)
        )
        assert {(type(value := getattr(found, name)), value.shape) for name in FIELDS} == {
            (torch.Tensor, (10, 5, 6))
        }
        assert_as_the_kernel(found, given)


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("name", [name for name in NUMBERS if name not in ("lipschitz", "policy_error")])
def test_gradients_in_torch(name, rows, torch):
    given = smooth_situation(rows)
    belief, policy = (torch.tensor(each, requires_grad=True) for each in given[2:])
    total = getattr(certify_tensors(*given[:2], belief, policy), name).sum()
    gradients = torch.autograd.grad(total, (belief, policy), materialize_grads=True)
    for place, gradient in enumerate(gradients, 2):
        assert gradient.numpy() == pytest.approx(finite_differences(name, given, place), abs=1e-6)


def test_it_stays_on_the_device_and_in_single_precision(torch):
    """A meta tensor has no values, so any trip to the host would fail."""
    for dtype in (torch.float32, torch.bfloat16):
        found = certify_tensors(*EXAMPLE[:3], torch.empty((7, 2), dtype=dtype, device="meta"))
        assert {(getattr(found, name).device.type, getattr(found, name).shape) for name in FIELDS} == {
            ("meta", (7,))
        }
        assert found.bound.dtype == torch.float32


def test_a_tie_survives_single_precision(torch):
    thirds = torch.full((3,), 1 / 3)
    found = certify_tensors([[0.1, 0.7, 0.4], [0.3, 0.3, 0.6]], thirds, thirds, torch.tensor([0.2, 0.8]))
    assert (found.cause, found.policy_error) == (0, 0)


def test_where_no_action_is_better_the_gradient_is_zero(torch):
    policy = torch.tensor([0.3, 0.7], requires_grad=True)
    certify_tensors(np.ones((2, 2)), [1, 0], [0, 1], policy).bound.backward()
    assert policy.grad.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({3: [0.2, 0.3, 0.5]}, "a row for each"),
        ({1: [1.0]}, "opponent_policy has shape"),
        ({1: np.eye(2)}, "belief has shape"),
        ({1: np.eye(2), 3: np.ones((4, 2, 2))}, "opponent_policy has shape"),
        ({1: np.ones((3, 2)), 3: np.ones((4, 2))}, "leading axes"),
        ({1: None}, "opponent_policy is needed"),
        ({4: PrintedSoftmax(1)}, "takes a Softmax"),
    ],
)
def test_what_does_not_fit_is_named(change, reason):
    with pytest.raises(ValueError, match=reason):
        certify_tensors(*(dict(enumerate(EXAMPLE)) | change).values())
