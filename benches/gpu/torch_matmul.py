"""Times PyTorch's matmuls for the `hipblaslt` benchmarks, one batch for each line of input.

A line names the type, the untimed calls and the timed calls. The answer is the seconds per call.
"""

import sys
from importlib import import_module

torch = import_module("torch")


def main() -> None:
    side = int(sys.argv[1])
    a, b = (torch.randn(side, side, device="cuda").bfloat16() for _ in range(2))
    a8, b8 = (x.to(torch.float8_e4m3fn) for x in (a, b))
    one = torch.ones((), device="cuda")
    d = torch.empty_like(a)

    def multiply(kind: str, calls: str) -> None:
        for _ in range(int(calls)):
            if kind == "bf16":
                torch.mm(a, b.t(), out=d)
            else:
                torch._scaled_mm(a8, b8.t(), one, one, out_dtype=torch.bfloat16)

    torch.cuda.synchronize()
    print(torch.__version__, flush=True)
    for line in sys.stdin:
        kind, untimed, timed = line.split()
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        multiply(kind, untimed)
        start.record()
        multiply(kind, timed)
        end.record()
        end.synchronize()
        print(start.elapsed_time(end) / 1000 / int(timed), flush=True)


if __name__ == "__main__":
    main()
