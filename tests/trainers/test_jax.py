import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support.tensors import SHAPES, assert_as_the_kernel, finite_differences, situations, smooth_situation

from regret_envs import certify_tensors, expected_returns


@pytest.fixture
def _double_precision():
    with jax.enable_x64(True):
        yield


@pytest.mark.usefixtures("_double_precision")
@pytest.mark.parametrize("shape", SHAPES)
def test_under_jit_it_gives_the_kernels_values(shape):
    given = situations(*shape, one_table=False)
    found = jax.jit(certify_tensors)(*(jnp.reshape(each, (10, 30, *each.shape[1:])) for each in given))
    assert isinstance(found.regret, jax.Array)
    assert_as_the_kernel(found, given)


@pytest.mark.usefixtures("_double_precision")
@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("name", ["regret", "bound", "tight_bound", "belief_regret"])
def test_gradients(name, rows):
    given = smooth_situation(rows)

    def total(belief, policy):
        return getattr(certify_tensors(*given[:2], belief, policy), name).sum()

    for place, gradient in enumerate(jax.jit(jax.grad(total, (0, 1)))(*given[2:]), 2):
        assert np.asarray(gradient) == pytest.approx(finite_differences(name, given, place), abs=1e-6)


def test_under_vmap_in_single_precision():
    def one(policy):
        return certify_tensors([[3, 0], [5, 1]], [0.5, 0.5], None, policy)

    found = jax.vmap(one)(jnp.array([[0.25, 0.75], [0, 1]]))
    assert (found.regret.tolist(), found.cause.tolist(), found.regret.dtype) == (
        [0.375, 0],
        [3, 0],
        jnp.float32,
    )


@pytest.mark.usefixtures("_double_precision")
@pytest.mark.parametrize(
    ("rounds", "discount", "returns"), [(20, 1, [49.149556, 43.789979]), (None, 0.96, [61.498094, 54.318989])]
)
def test_expected_returns_and_their_second_derivatives(rounds, discount, returns):
    def of(pair):
        return expected_returns("prisoners-dilemma", pair[:5], pair[5:], rounds, discount)

    pair, steps = np.array([0.9, 0.8, 0.1, 0.7, 0.2, 0.5, 0.6, 0.3, 0.9, 0.4]), 1e-4 * np.eye(10)
    assert jax.jit(jax.vmap(of))(jnp.array([pair]))[0].tolist() == pytest.approx(returns, abs=1e-6)
    differences = [
        [of(pair + a + b) - of(pair + a - b) - of(pair - a + b) + of(pair - a - b) for a in steps]
        for b in steps
    ]
    hessian = np.asarray(jax.jit(jax.hessian(of))(jnp.array(pair)))
    assert hessian == pytest.approx(np.transpose(differences) / 4e-8, abs=1e-4)
