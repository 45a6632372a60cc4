"""PyTorch's definitions of the layers, for `hard.rs`. The judge supplies `close` and `u`."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

close: Any = globals()["close"]
u: Any = globals()["u"]
smallest: Any = globals()["smallest"]

# The layers compute in f32: its unit roundoff, and its smallest subnormal and normal values.
E, TINY, NORMAL = 2.0**-24, 2.0**-149, 2.0**-126


def near(got: Any, want: Any, size: Any, roundings: int, floor: Any = TINY) -> None:
    """Allows that many roundings of `size`, and `floor` for each where they underflow."""
    bound = np.broadcast_to(roundings * (E * size + floor), np.shape(want))
    close(got.reshape(np.shape(want)), want, bound)


def activation(x: Any, kind: int, y: Any, dy: Any, dx: Any) -> None:
    sigmoid, base = 1 / (1 + np.exp(-x)), np.maximum(1.5 + 0.75 * x, 0)
    # In the order of `activations()`. A kink has the slope from the left, unlike in PyTorch.
    table: list[tuple[Any, Any]] = [
        (np.maximum(x, 0), ~(x <= 0)),
        (np.tanh(x), 1 - y * y),
        (x, 1),
        (sigmoid, y * (1 - y)),
        (np.where(x > 0, x, 0.25 * x), np.where(x > 0, 1, 0.25)),
        (np.where(x > 0, x, 1.5 * np.expm1(x)), np.where(x <= 0, 1.5 * np.exp(x), 1)),
        (np.clip(x, 0, 0.5), ~((x <= 0) | (x > 0.5))),
        (np.clip(x, -0.25, 0.5), ~((x <= -0.25) | (x > 0.5))),
        (np.logaddexp(x, 0), sigmoid),
        (abs(x), 1.0 * (x > 0) - (x <= 0)),
        (base**2.5, 0.75 * 2.5 * base**1.5),
    ]
    want, slope = table[kind]
    near(y, want, abs(want), 16, NORMAL)
    near(dx, dy * slope, abs(dy) * (abs(slope) + (kind == 1)), 16, NORMAL)


def combination(a: Any, kind: int, b: Any, old: Any, c: Any, da: Any, db: Any) -> None:
    a, b = 0.5 * a, -0.25 * b
    both, by_a, by_b = [
        (a + b, 1, 1),
        (a * b, b, a),
        (np.minimum(a, b), ~(a >= b), ~(a < b)),
        (np.maximum(a, b), ~(a <= b), ~(a > b)),
    ][kind]
    floor = TINY * (1 + abs(a) + abs(b)) if kind == 1 else TINY
    near(c, both + 0.75 * old, abs(both) + abs(old), 4, floor)
    near(da, 0.5 * old * by_a, abs(old * by_a), 4)
    terms = -0.25 * old * by_b
    near(db, terms.sum(0), abs(terms).sum(0), 16)


def bias_rows(old: Any, bias: Any, y: Any, dbias: Any) -> None:
    near(y, old + bias, abs(old + bias), 1)
    near(dbias, old.sum(1), abs(old).sum(1), 16)


def dropout(x: Any, y: Any, kept: Any) -> None:
    near(y, np.where(kept != 0, x / 0.75, 0), abs(np.where(kept != 0, x, 0)), 4)


def windows(x: Any, shape: Any, padding: Any) -> Any:
    """The windows of an image with a border of one."""
    border = [(0, 0), (0, 0), (1, 1), (1, 1)]
    return sliding_window_view(
        np.pad(x, border, constant_values=padding), shape, (2, 3)
    )


def pooling(x: Any, kind: int, y: Any, dy: Any, dx: Any) -> None:
    places = windows(np.arange(x.size).reshape(x.shape), (2, 3), -1)[:, :, :, ::2]
    places = places.reshape(*y.shape, 6)
    values, inside = x.ravel()[places], places >= 0
    if kind == 0:
        want = np.where(inside, values, -np.inf).max(-1)
        first = (inside & (values == want[..., None])).argmax(-1)
        last_nan = 5 - (inside & np.isnan(values))[..., ::-1].argmax(-1)
        inside = np.arange(6) == np.where(np.isnan(want), last_nan, first)[..., None]
        shares = dy
        close(y, want)
    else:
        count, values = inside.sum(-1) if kind == 1 else 6, np.where(inside, values, 0)
        shares = dy / count
        near(y, values.sum(-1) / count, abs(values).sum(-1) / count, 8)
    terms = np.broadcast_to(shares[..., None], places.shape)[inside]
    want, size = np.zeros((2, x.size), x.dtype)
    np.add.at(want, places[inside], terms)
    np.add.at(size, places[inside], abs(terms))
    near(dx, want, size, 8)


def total(x: Any, axes: Any = -1) -> Any:
    return x.sum(axes, keepdims=True)


def softmax(x: Any, logarithms: bool, y: Any, dy: Any, dx: Any) -> None:
    shifted = x - x.max(-1, keepdims=True)
    want = shifted - np.log(total(np.exp(shifted)))
    if logarithms:
        near(y, want, abs(want) + 1, 32)
        size = abs(dy) + total(abs(dy)) * (np.exp(y) + NORMAL / E)
        near(dx, dy - total(dy) * np.exp(y), size, 32)
    else:
        near(y, np.exp(want), np.exp(want) * (1 + np.minimum(-shifted, 200)), 32)
        size = (abs(dy) + total(abs(y * dy))) * y
        near(dx, (dy - total(y * dy)) * y, size, 32, TINY * (1 + y * y.shape[-1]))


def reduction(x: Any, kind: int, y: Any, dy: Any, dx: Any) -> None:
    count, norm = x.shape[1], np.sqrt(total(x * x))
    if kind == 2:
        # Logarithms keep the product within the range even of this type.
        logarithm, sign = total(np.log(abs(x))), np.sign(x).prod(1, keepdims=True)
        want = sign * np.exp(logarithm)
        slope = np.where(
            x == 0, 0, sign * np.sign(x) * np.exp(logarithm - np.log(abs(x)))
        )
        near(y, want, abs(want), count)
        near(dx, dy * slope, abs(dy * slope), count + 4)
        return
    if kind in (3, 4, 5):
        key = [-x, x, abs(x)][kind - 3]
        best = key.max(1, keepdims=True)
        want, size = -best if kind == 3 else best, 0
        slope = (key == best) / total(key == best) * (np.sign(x) if kind == 5 else 1)
    else:
        want, size, slope = {
            0: (total(x), total(abs(x)), np.ones_like(x)),
            1: (total(x) / count, total(abs(x)) / count, np.ones_like(x) / count),
            6: (total(abs(x)), total(abs(x)), 1.0 * (x > 0) - (x < 0)),
            7: (norm, norm, np.where(norm == 0, 0, x / norm)),
        }[kind]
    near(y, want, size, 16)
    near(dx, dy * slope, abs(dy * slope), 16)


def norm(
    x: Any, lengths: Any, scale: Any, bias: Any, axes: Any = (2, 3), **got: Any
) -> None:
    """`lengths` are the images, the groups, a group's channels and a channel's elements."""
    x, dy = x.reshape(lengths), got["dy"].reshape(lengths)
    scale, bias = (it.reshape(1, *lengths[1:3], 1) for it in (scale, bias))

    def average(values: Any) -> Any:
        return values.mean(axes, keepdims=True)

    mean = average(x)
    inverse = 1 / np.sqrt(average((x - mean) ** 2) + np.float32(1e-5))
    normal, by_normal = (x - mean) * inverse, dy * scale
    size = abs(normal) + 1
    near(got["mean"], mean, np.nan_to_num(average(abs(x - mean))), 16)
    near(got["inverse"], inverse, inverse, 32)
    near(got["y"], normal * scale + bias, size * abs(scale) + abs(bias), 32)
    want = by_normal - average(by_normal) - normal * average(by_normal * normal)
    spread = abs(by_normal) + size * average(abs(by_normal) * size)
    near(got["dx"], want * inverse, spread * inverse, 32, TINY * (1 + inverse + spread))
    terms = lengths[0] * lengths[3]
    near(
        got["dscale"],
        total(dy * normal, (0, 3)),
        total(abs(dy) * size, (0, 3)),
        32,
        terms * TINY,
    )
    near(got["dbias"], total(dy, (0, 3)), total(abs(dy), (0, 3)), 16)


def batch_norm(
    x: Any, scale: Any, bias: Any, means: Any, variances: Any, **got: Any
) -> None:
    norm(x, (2, len(scale), 1, x.shape[2]), scale, bias, (0, 2, 3), **got)
    mean, variance = x.mean((0, 2)), x.var((0, 2), ddof=1)
    near(means, 0.5 + 0.75 * mean, 1 + np.nan_to_num(np.sqrt(variance)), 16)
    near(variances, 0.5 + 0.75 * variance, 1 + variance, 32)
    factor = scale / np.sqrt(variances + np.float32(1e-5))
    scaled = (x - means[:, None]) * factor[:, None]
    near(got["inferred"], scaled + bias[:, None], abs(scaled) + abs(bias[:, None]), 8)


def convolution(x: Any, w: Any, by: Any, dy: Any, bias: Any, **got: Any) -> None:
    def check(
        name: str, formula: str, image: Any, other: Any, partial: int = 0
    ) -> None:
        """`partial` sums may have been stored."""
        terms = windows(image, (3, 3), 0), other
        size = np.einsum(formula, *map(abs, terms))
        floor = TINY * 8 + partial * (u * size / 9 + smallest) / 32
        near(got[name], np.einsum(formula, *terms), size, 32, floor)

    check("y", "nchwrs,kcrs->nkhw", x, w)
    check("dx", "nkhwrs,kcrs->nchw", dy, w[:, :, ::-1, ::-1], 9)
    check("dw", "nchwrs,nkhw->kcrs", x, by)
    want = np.maximum(got["y"] + bias[:, None, None], 0)
    near(got["z"], want, want, 1)


def batch_sum(x: Any, dw: Any) -> None:
    close(dw, np.broadcast_to(x.sum(0), dw.shape))
