// Computes the results of the MX rows that have a value outside bf16's normal
// range. A block looks at `tile` rows of one input. A, B and D are defined
// before this.

namespace rocm {

constexpr U32 NAN_SCALE = 255;
// With a scale between these, every element of every format is in range.
constexpr U32 LOWEST_SCALE = 17, HIGHEST_SCALE = 238;

// `stride` is that of d from one of its rows to the next.
template <class E> struct Input {
  const U8 *elements, *scales;
  U64 rows;
  I64 stride;
};

struct Arguments {
  Input<A> a;
  Input<B> b;
  D *d;
  U64 blocks, tile;
};

template <class E> DEVICE F64 element(const Input<E> &x, U64 block, U32 i) {
  const U8 *at = x.elements + block * 4 * E::BITS + i * E::BITS / 8;
  const U32 shift = i * E::BITS % 8;
  const U32 bits = at[0] | (shift + E::BITS > 8 ? at[1] << 8 : 0);
  const U32 scale = x.scales[block];
  const F32 value =
      scale == NAN_SCALE ? float_of(F32_NAN) : widen(E{U8(bits >> shift)});
  return value * bit_cast<F64>(U64(scale + 1023 - 127) << 52);
}

template <class E> DEVICE bool is_extreme(const Input<E> &x, U64 block) {
  if (x.scales[block] >= LOWEST_SCALE && x.scales[block] <= HIGHEST_SCALE)
    return false;
  bool found = false;
  for (U32 i = 0; i < 32; ++i) {
    const F64 size = Abs(element(x, block, i));
    found |= size > 0x1.FEp127 || (size > 0 && size < 0x1p-126);
  }
  return found;
}

// Where a row and a column both need it, two blocks store the same value.
template <class E, class F>
DEVICE void correct(const Arguments &all, const Input<E> &x,
                    const Input<F> &other, U64 first, bool *extreme) {
  const U64 rows = Min(all.tile, x.rows - first);
  extreme[threadIdx.x] = false;
  __syncthreads();
  for (U64 at = threadIdx.x; at < rows * all.blocks; at += BLOCK) {
    if (is_extreme(x, first * all.blocks + at))
      extreme[quotient(at, all.blocks)] = true;
  }
  __syncthreads();
  for (U64 i = first; i < first + rows; ++i) {
    for (U64 j = threadIdx.x; extreme[i - first] && j < other.rows;
         j += BLOCK) {
      F64 sum = 0;
      for (U64 l = 0; l < 32 * all.blocks; ++l) {
        sum += element(x, i * all.blocks + l / 32, l % 32) *
               element(other, j * all.blocks + l / 32, l % 32);
      }
      all.d[I64(i) * x.stride + I64(j) * other.stride] = convert<D>(sum);
    }
  }
  __syncthreads();
}

} // namespace rocm

extern "C" __global__ void __launch_bounds__(rocm::BLOCK)
    run(const rocm::Arguments all) {
  using namespace rocm;
  __shared__ bool extreme[BLOCK];
  const U64 of_a = quotient(all.a.rows + all.tile - 1, all.tile) * all.tile;
  for (U64 first = blockIdx.x * all.tile; first < of_a + all.b.rows;
       first += gridDim.x * all.tile) {
    if (first < of_a)
      correct(all, all.a, all.b, first, extreme);
    else
      correct(all, all.b, all.a, first - of_a, extreme);
  }
}
