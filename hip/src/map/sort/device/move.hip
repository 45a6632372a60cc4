// The kernel that copies or gathers elements of any type, a `Unit` at a time.

namespace rocm {

struct Arguments {
  const char *from;
  // If it is not null, each of these moves a read on by so many elements.
  const char *positions;
  char *to;
  U64 element_size, units;
  // Fastest first. The strides are in bytes.
  struct {
    U64 length;
    I64 to, from, position;
  } axes[RANK];
};

} // namespace rocm

extern "C" __global__ void __launch_bounds__(rocm::BLOCK)
    run(const rocm::Arguments arguments) {
  using namespace rocm;
  for (U64 unit = U64(blockIdx.x) * BLOCK + threadIdx.x; unit < arguments.units;
       unit += U64(gridDim.x) * BLOCK) {
    I64 to = 0, from = 0, position = 0;
    U64 rest = unit;
    UNROLL for (int i = 0; i < RANK; ++i) {
      const auto &axis = arguments.axes[i];
      const U64 slower = i + 1 < RANK ? quotient(rest, axis.length) : 0;
      const I64 index = rest - slower * axis.length;
      to += index * axis.to, from += index * axis.from;
      position += index * axis.position, rest = slower;
    }
    if (arguments.positions)
      from += *reinterpret_cast<const U64 *>(arguments.positions + position) *
              arguments.element_size;
    *reinterpret_cast<Unit *>(arguments.to + to) =
        *reinterpret_cast<const Unit *>(arguments.from + from);
  }
}
