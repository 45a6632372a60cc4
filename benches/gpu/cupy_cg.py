"""Solves the `cg` example's Laplacian with CuPy, once for each line of input.

The answer is the seconds that the solve took, and its iterations.
"""

import sys
import time
from importlib import import_module

cupy = import_module("cupy")
sparse = import_module("cupyx.scipy.sparse")
linalg = import_module("cupyx.scipy.sparse.linalg")


def main() -> None:
    side = int(sys.argv[1])
    line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    eye = sparse.identity(side)
    a = (sparse.kron(line, eye, "csr") + sparse.kron(eye, line, "csr")).tocsr()
    inverse, b = 1 / a.diagonal(), cupy.ones(side * side)
    jacobi = linalg.LinearOperator(a.shape, lambda r: inverse * r, dtype=a.dtype)

    print(cupy.__version__, flush=True)
    for _ in sys.stdin:
        steps: list[object] = []
        cupy.cuda.Device().synchronize()
        start = time.perf_counter()
        info = linalg.cg(a, b, rtol=1e-8, M=jacobi, callback=steps.append)[1]
        cupy.cuda.Device().synchronize()
        seconds = time.perf_counter() - start
        if info != 0:
            sys.exit("CuPy's cg did not converge")
        print(seconds, len(steps), flush=True)


if __name__ == "__main__":
    main()
