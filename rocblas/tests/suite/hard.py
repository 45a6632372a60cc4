# mypy: ignore-errors
# ruff: noqa: F821
"""What each routine should give, and how close. The variables come from hard.rs."""

n = len(a)
eps, tiny, top = limits
lower = np.tri(n, dtype=bool)
banded = lower & ~np.tri(n, k=-3, dtype=bool)
dense = True


def times(matrix, other):
    """A product. Unless it is `dense`, a zero of the matrix hides what it meets."""
    matrix = matrix if other.ndim == 1 else matrix[:, :, None]
    return np.where((matrix == 0) & (not dense), 0, matrix * other).sum(1)


def by(factor, term):
    return factor * term if factor != 0 else np.zeros_like(term)


def part(matrix, mask):
    return np.where(mask, matrix, 0)


def symmetric(matrix):
    return np.where(lower, matrix, matrix.T)


def hermitian(matrix):
    whole = np.where(lower, matrix, matrix.conj().T)
    return np.where(lower & lower.T, matrix.real, whole)


def update(product):
    return np.where(lower, by(alpha, product) + by(beta, s), s)


def evaluate(formula, **changes):
    before = {name: globals()[name] for name in changes}
    globals().update(changes)
    value = eval(formula, globals())
    globals().update(before)
    return value


def close_or_overflows(got, want, bound, may_overflow):
    excused = may_overflow & ~np.isfinite(got)
    close(np.where(excused, 0, got), np.where(excused, 0, want), np.nan_to_num(bound))


def sums(got, formula, has_zeros=False, roundings=0):
    """Sums of products, which may overflow only if those of the finite magnitudes do."""
    names = ["a", "p", "q", "x", "z", "y", "c", "s", "alpha", "beta"]
    sizes = {it: part(abs(globals()[it]), np.isfinite(globals()[it])) for it in names}
    size = evaluate(formula.replace("-", "+"), **sizes)
    want = evaluate(formula, dense=False)
    # BLAS leaves open whether a zero outside a triangle or band is multiplied.
    open_ = np.isnan(evaluate(formula)) if has_zeros else False
    bound = 4 * (n + 2) * (eps * size + tiny) + roundings
    close_or_overflows(got, want, bound, (2 * size > top) | open_)


def least(got, candidates, old):
    want = np.fmin(np.fmin.reduce(candidates, 1), old)
    # A candidate's terms exceed it by no more than twice the one from q.
    close(got, want, 4 * u * (abs(want) + 2 * part(abs(q), np.isfinite(q)).max()))


def total(got, terms, old):
    size = abs(terms).sum(1) + abs(old)
    bound = (n + 2) * (u * size + tiny)
    close_or_overflows(got, terms.sum(1) + old, bound, np.isfinite(size) & (size > top))


def solves(got, matrix, sides):
    """Substitution, in a type whose range holds every step."""
    want = np.array(sides, dtype=got.dtype).reshape(n, -1)
    # An inverse is zero outside its triangle, whatever the matrix holds.
    counts = lower if sides.shape == (n, n) else np.ones(want.shape, bool)
    for i in range(n):
        known = part(matrix[i, :i, None] * want[:i], counts[:i]).sum(0)
        want[i] = part((want[i] - known) / matrix[i, i], counts[i])
    size = part(abs(want), np.isfinite(want)).max(0)
    pivot = np.fmin.reduce(abs(np.diag(matrix)))
    bound = 8 * n * (u * size + smallest * (1 + (1 + size) / pivot))
    may_overflow = ~np.isfinite(want) | (2 * size > largest)
    close_or_overflows(got.reshape(n, -1), want, bound, may_overflow)
