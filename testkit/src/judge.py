"""Runs the checks of the `numpy!` macro: each request is a length and that much Python code."""

import sys
import traceback
from typing import Any

import numpy as np
import scipy

# The first array's unit roundoff, and its smallest and largest values.
limits: list[float] = []


def load(shape: list[int], of_type: list[float], digits: str, dtype: str) -> Any:
    """An array, from the hexadecimal digits of its doubles."""
    if not limits:
        limits.extend(of_type)
        names.update(zip(("u", "smallest", "largest"), map(np.longdouble, of_type)))
    array = np.frombuffer(bytes.fromhex(digits), dtype).reshape(shape)
    return array.astype(np.clongdouble if np.iscomplexobj(array) else np.longdouble)[()]


def double(array: Any) -> Any:
    """The same values, in a type that LAPACK takes."""
    return np.asarray(array, np.complex128 if np.iscomplexobj(array) else np.float64)


def close(got: Any, want: Any, bound: Any = 0) -> None:
    """Raises unless each element of `got` is within `bound`, plus one rounding, of `want`.

    Infinity is right where that interval reaches past the type's largest value. NaN must match.
    A complex number that should not be finite may be so in any way.
    """
    u, smallest, largest = limits or (0, 0, np.inf)
    got, want = np.asarray(got), np.asarray(want)
    assert got.shape == want.shape, f"the shape is {got.shape}, not {want.shape}"
    bound = np.where(np.isfinite(want), bound + u * abs(want) + smallest, 0)
    right = (got == want) | (abs(got - want) <= bound) & np.isfinite(got)
    right |= np.isnan(got) & np.isnan(want)
    if np.iscomplexobj(got):
        part = np.maximum(abs(want.real), abs(want.imag))
        right |= ~np.isfinite(got) & ~(part + bound <= largest)
    else:
        right |= np.isinf(got) & (np.sign(got) * want + bound > largest)
    if not right.all():
        at = tuple(int(i) for i in np.argwhere(~right)[0])
        raise AssertionError(
            f"{(~right).sum()} of {right.size} are wrong; at {at} it is {got[at]!s}, "
            f"not {want[at]!s} within {bound[at]!s}"
        )


np.seterr(all="ignore")
while length := sys.stdin.buffer.readline():
    code = sys.stdin.buffer.read(int(length)).decode()
    names: dict[str, Any] = {"np": np, "scipy": scipy}
    names.update(load=load, double=double, close=close)
    limits.clear()
    try:
        exec(code, names)  # noqa: S102
        answer = ""
    except Exception as error:  # noqa: BLE001
        frames = traceback.extract_tb(error.__traceback__)
        line = frames[1].lineno if len(frames) > 1 else None
        source = code.splitlines()[line - 1].strip()[:200] if line else ""
        answer = f"{type(error).__name__}: {error}\nin: {source}"
    print(answer.replace("\n", "\\n"), flush=True)
