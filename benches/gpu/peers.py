"""Times PyTorch and CuPy for the `programs` benchmarks.

A line with a workload, a type and two sizes prepares that work, and the answer names the fastest
way to do it. The answer to an empty line is that way's seconds per call.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from time import perf_counter
from typing import Any

torch, cupy = import_module("torch"), import_module("cupy")

Call = Callable[[], object]
CALLS = int(sys.argv[1])
FLOATS = {
    "bf16": torch.bfloat16,
    "f16": torch.float16,
    "f32": torch.float32,
    "f64": torch.float64,
}

TILED = """
extern "C" __global__ void forces(const float4 *bodies, float3 *out, int n) {
  __shared__ float4 tile[256];
  const int i = blockIdx.x * 256 + threadIdx.x;
  const float4 own = bodies[min(i, n - 1)];
  float3 sum = {0, 0, 0};
  for (int first = 0; first < n; first += 256) {
    const int j = first + threadIdx.x;
    tile[threadIdx.x] = j < n ? bodies[j] : float4{0, 0, 0, 0};
    __syncthreads();
#pragma unroll 16
    for (int k = 0; k < 256; ++k) {
      const float4 other = tile[k];
      const float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
      const float inverse = rsqrtf(x * x + (y * y + (z * z + 1e-4f)));
      const float strength = other.w * inverse * inverse * inverse;
      sum.x += x * strength, sum.y += y * strength, sum.z += z * strength;
    }
    __syncthreads();
  }
  if (i < n)
    out[i] = sum;
}
"""


def rms_norm(x: Any, gain: Any) -> Any:
    wide = x.float()
    return (wide * torch.rsqrt((wide * wide).mean(-1, keepdim=True) + 1e-6) * gain).to(
        x.dtype
    )


def fp8_by_row(x: Any) -> Any:
    wide = x.float()
    scale = wide.abs().amax(-1, keepdim=True) / 448
    return (wide / scale).to(torch.float8_e4m3fn), scale


def ways(work: str, kind: str, rows: int, length: int) -> dict[str, Call]:
    if kind in FLOATS:
        x = torch.rand(rows, length, device="cuda", dtype=FLOATS[kind])
    else:
        x = torch.randint(
            -(2**31), 2**31, (rows, length), device="cuda", dtype=torch.int32
        )
    x = x[0] if rows == 1 else x
    if work.startswith("all_pairs"):
        kernel, grid = cupy.RawKernel(TILED, "forces"), ((length + 255) // 256,)
        arguments = (
            cupy.asarray(x.t().contiguous()),
            cupy.empty(3 * length, "f"),
            length,
        )
        return {"a tiled CUDA kernel": lambda: kernel(grid, (256,), arguments)}
    if work in ("rms_norm", "fp8_by_row"):
        function, given = (
            (rms_norm, (x, x[0].clone())) if work == "rms_norm" else (fp8_by_row, (x,))
        )
        compiled = torch.compile(function, dynamic=False)
        return {"torch.compile": lambda: compiled(*given)}
    eager: dict[str, Call] = {
        "scan": lambda: x.cumsum(-1, dtype=x.dtype),
        "softmax": lambda: x.softmax(-1),
        "select": lambda: x[x < 0.5],
        "histogram": lambda: x.histc(256, 0, 1),
        "sort": lambda: x.sort(stable=True),
        "sort_with_indices": lambda: x.sort(stable=True),
        "top_50": lambda: x.topk(50),
    }
    found = {"PyTorch": eager[work]}
    if work == "sort" and rows == 1 and kind != "bf16":
        shared = cupy.asarray(x)
        found["CuPy"] = lambda: cupy.sort(shared)
    return found


def seconds(call: Call) -> float:
    start = perf_counter()
    for _ in range(CALLS):
        call()
    torch.cuda.synchronize()
    return (perf_counter() - start) / CALLS


def main() -> None:
    print(torch.__version__, "and", cupy.__version__, flush=True)
    best: Call = object
    for line in sys.stdin:
        if not line.strip():
            print(seconds(best), flush=True)
            continue
        work, kind, rows, length = line.split()
        found = ways(work, kind, int(rows), int(length))
        name = min(found, key=lambda name: min(seconds(found[name]) for _ in range(2)))
        best = found[name]
        print(name, flush=True)


if __name__ == "__main__":
    main()
