"""Times PyTorch's matmuls for the `hipblaslt` benchmarks.

The input starts with a line that gives a period, and that many `f32` for each of two matrices.
Each later line names the type, the untimed calls and the timed calls. The answer is the seconds
per call, and the last element of the product.
"""

import sys
from importlib import import_module

torch = import_module("torch")


def main() -> None:
    side, requests = int(sys.argv[1]), sys.stdin.buffer
    one = torch.ones((), device="cuda")
    print(torch.__version__, flush=True)

    period = int(requests.readline())
    values = torch.frombuffer(bytearray(requests.read(8 * period)), dtype=torch.float32)
    tiled = values.cuda().view(2, period).repeat(1, side * side // period + 1)
    matrices = [row[: side * side].view(side, side) for row in tiled]
    a, b = (x.to(torch.bfloat16) for x in matrices)
    a8, b8 = (x.to(torch.float8_e4m3fn) for x in matrices)
    d = torch.empty_like(a)

    def multiply(kind: str, calls: str) -> None:
        for _ in range(int(calls)):
            if kind == "bf16":
                torch.mm(a, b.t(), out=d)
            else:
                torch._scaled_mm(a8, b8.t(), one, one, out_dtype=d.dtype, out=d)

    torch.cuda.synchronize()
    print("ready", flush=True)
    for line in requests:
        kind, untimed, timed = line.decode().split()
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        multiply(kind, untimed)
        start.record()
        multiply(kind, timed)
        end.record()
        end.synchronize()
        print(start.elapsed_time(end) / 1000 / int(timed), d[-1, -1].item(), flush=True)


if __name__ == "__main__":
    main()
