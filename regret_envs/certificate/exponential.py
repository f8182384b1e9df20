"""eˣ without a call to the C library, which would keep the certificate's loop from being vectorised."""

import math
from typing import Any

import numpy as np

from regret_envs._compiled import inlined_with_fma

_TAYLOR = tuple(1 / math.factorial(power) for power in range(14))
# ln 2 in two parts. The first ends in zero bits, so its product with a whole number is exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_EXPONENT_BIAS, _MANTISSA_BITS = 1023, 52  # of a float64
_LEAST = -700.0


@inlined_with_fma
def exp(x: float) -> Any:
    """For x ≤ 0, to within rounding: 2ⁿ·eʳ, with r small enough for a short series."""
    twos = np.floor(max(x, _LEAST) * (1 / math.log(2)) + 0.5)
    r = max(x, _LEAST) - twos * _LN2_HIGH - twos * _LN2_LOW
    odd, even = _TAYLOR[13], _TAYLOR[12]  # two chains, which the processor runs side by side
    for power in range(10, -1, -2):
        odd, even = odd * (r * r) + _TAYLOR[power + 1], even * (r * r) + _TAYLOR[power]
    power_of_two = np.int64((np.int32(twos) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(np.float64)
    return (even + odd * r) * power_of_two if x > _LEAST else 0.0
