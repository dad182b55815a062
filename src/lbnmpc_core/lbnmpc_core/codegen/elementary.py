"""Elementary functions as polynomials, because LLVM does not vectorise those of the C library.

Each is within 1e-13 of the library's (relative for exp, absolute for the rest), and passes NaN on. The odd ones are
x times a polynomial that is exactly 1 at 0, so that a ratio such as tanh(x) / x keeps its value and its slope there.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from lbnmpc_core.arrays import Array
from lbnmpc_core.codegen.lanes import Lanes

# Adding this rounds to a whole number, and leaves that number in the lowest bits.
_ROUND = 1.5 * 2**52
# π in two parts. The first is short enough for its multiples to be exact.
_PI_HEAD = float(np.float32(math.pi))
_PI_TAIL = (math.pi - _PI_HEAD) + math.sin(math.pi)


def _fit(function: Callable[[Array], Array], degree: int, low: float, high: float) -> list[float]:
    """Coefficients from the constant up. Every function here is 1 at 0, which is kept exact."""
    series = Chebyshev.interpolate(function, degree, domain=[low, high])
    return [1.0, *series.convert(kind=Polynomial).coef[1:]]


_EXP2 = _fit(np.exp2, 9, -0.5, 0.5)
_SIN = _fit(lambda s: np.sin(np.sqrt(s)) / np.sqrt(s), 7, 0, math.pi**2 / 4)
_COS = _fit(lambda s: np.cos(np.sqrt(s)), 8, 0, math.pi**2 / 4)
_TANH_NEAR = 0.25
_TANH = _fit(lambda s: np.tanh(np.sqrt(s)) / np.sqrt(s), 6, 0, _TANH_NEAR**2)
_ATAN = _fit(lambda s: np.arctan(np.sqrt(s)) / np.sqrt(s), 17, 0, 1)


def _polynomial(coefficients: list[float], x: Lanes) -> Lanes:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def exp2(x: Lanes) -> Lanes:
    """2 to the power of x, for x from -1023 to 1024."""
    biased = x + (_ROUND + 1023)
    return _polynomial(_EXP2, x - (biased - (_ROUND + 1023))) * biased.shift_bits(52)


def exp(x: Lanes) -> Lanes:
    return exp2((x * math.log2(math.e)).at_least(-1023).at_most(1024))


def tanh(x: Lanes) -> Lanes:
    far = 1 - 2 / (exp2((x * (2 * math.log2(math.e))).at_least(-60).at_most(60)) + 1)
    return x.intrinsic("fabs").where("<", _TANH_NEAR, x * _polynomial(_TANH, x * x), far)


def _half_turns(x: Lanes) -> tuple[Lanes, Lanes]:
    """x - kπ for the nearest k, and a sign bit that is set for odd k."""
    rounded = x * (1 / math.pi) + _ROUND
    k = rounded - _ROUND
    return x - k * _PI_HEAD - k * _PI_TAIL, rounded.shift_bits(63)


def sin(x: Lanes) -> Lanes:
    r, sign = _half_turns(x)
    return (r * _polynomial(_SIN, r * r)).xor_bits(sign)


def cos(x: Lanes) -> Lanes:
    r, sign = _half_turns(x)
    return _polynomial(_COS, r * r).xor_bits(sign)


def atan(x: Lanes) -> Lanes:
    size = x.intrinsic("fabs")
    r = size.where(">", 1, 1 / size, size)
    small = r * _polynomial(_ATAN, r * r)
    return size.where(">", 1, math.pi / 2 - small, small).intrinsic("copysign", x)
