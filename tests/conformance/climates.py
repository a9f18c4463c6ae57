"""The kinds of numbers that a random graph may be built of, and how closely results must agree."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Season = Callable[[np.random.Generator, np.ndarray], np.ndarray]


def as_drawn(_: np.random.Generator, array: np.ndarray) -> np.ndarray:
    return array


def with_some(*rare: float) -> Season:
    """Puts one or two of these values into half of the tensors."""

    def season(numbers: np.random.Generator, array: np.ndarray) -> np.ndarray:
        if array.size > 0 and numbers.random() < 0.5:
            array.flat[numbers.integers(0, array.size, numbers.integers(1, 3))] = numbers.choice(
                rare
            )
        return array

    return season


def times_one_of(*factors: float) -> Season:
    return lambda numbers, array: array * numbers.choice(factors)


def whole(numbers: np.random.Generator, array: np.ndarray) -> np.ndarray:
    return numbers.integers(-3, 8, array.shape) * (numbers.random(array.shape) < 0.7)


@dataclass(frozen=True)
class Climate:
    name: str
    inputs: Season = as_drawn
    weights: Season = as_drawn
    real: type[np.floating] = np.float32
    rtol: float = 1e-3
    atol: float = 1e-4
    noise: float = 5e-6  # About 25 times the rounding error of a float32 kernel.
    most_elements: int = 60_000


ORDINARY = Climate("ordinary")

# Steps that another engine rounds to 11 bits may stay wide here. The noise is 10 times that error.
HALF = Climate("half", real=np.float16, rtol=3e-2, atol=3e-2, noise=3e-3)

OUTLIERS = Climate("outliers", inputs=with_some(-1e9, 1e9, -9999, 1e18, 1e30, -3e38, 1e-40))
EXTREME = Climate("extreme", times_one_of(1, 1e-20, 1e12, 1e30), times_one_of(1, 1, 1e-12, 1e7))
NOT_FINITE = Climate("not finite", inputs=with_some(np.inf, -np.inf, np.nan))

# Sums and quotients of these are exact, so even Floor and Equal have one right answer.
WHOLE = Climate("whole", whole, whole)

# Large enough for Winograd's method, packed rows, separable chains and several threads.
LARGE = Climate("large", most_elements=400_000)
LARGE_OUTLIERS = Climate("large outliers", OUTLIERS.inputs, most_elements=400_000)
LARGE_NOT_FINITE = Climate("large not finite", NOT_FINITE.inputs, most_elements=400_000)

LARGE_ONES = (LARGE, LARGE_OUTLIERS, LARGE_NOT_FINITE)
CLIMATES = (*[ORDINARY] * 10, *[HALF, OUTLIERS, EXTREME, NOT_FINITE, WHOLE] * 2, *LARGE_ONES)


def usual_magnitude(value: np.ndarray) -> float:
    """The mean of the magnitudes, less those of masks and other outliers."""
    magnitudes = np.abs(value[np.isfinite(value)], dtype=np.float64)
    nonzero = magnitudes[magnitudes > 0]
    if nonzero.size == 0:
        return 0
    return float(magnitudes[magnitudes < 1e3 * max(1, np.quantile(nonzero, 0.02))].mean())


def allowance(climate: Climate, value: np.ndarray) -> float:
    """The absolute tolerance, which grows with the values only where all of them are extreme."""
    is_scaled = climate is EXTREME and value.dtype.kind == "f"
    return climate.atol * (max(1, usual_magnitude(value)) if is_scaled else 1)


def is_close(climate: Climate, actual: np.ndarray, expected: np.ndarray, slack: float = 1) -> bool:
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return False
    if expected.dtype.kind != "f":
        return bool(np.array_equal(actual, expected))

    rtol, atol = slack * climate.rtol, slack * allowance(climate, expected)
    wide = [array.astype(np.float64) for array in (actual, expected)]
    return bool(np.allclose(wide[0], wide[1], rtol, atol, equal_nan=True))
