"""Times PyTorch's allocator for the `allocation` benchmarks.

Each line gives a number of calls, and the sizes in bytes that they allocate and drop in turn. With
no sizes, each call doubles an array into a new one. The answer is the seconds per call.
"""

import sys
from importlib import import_module
from itertools import cycle, islice
from time import perf_counter

torch = import_module("torch")


def main() -> None:
    x = torch.ones(int(sys.argv[1]), device="cuda")
    empty, byte, device = torch.empty, torch.uint8, x.device
    print(torch.__version__, flush=True)
    for line in sys.stdin:
        calls, *sizes = map(int, line.split())
        each = list(islice(cycle(sizes), calls))
        start = perf_counter()
        for size in each:
            empty(size, dtype=byte, device=device)
        for _ in range(calls - len(each)):
            x * 2
        torch.cuda.synchronize()
        print((perf_counter() - start) / calls, flush=True)


if __name__ == "__main__":
    main()
