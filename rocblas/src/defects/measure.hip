// nrm2, iamax and iamin. Each item gets `lanes` threads in each of `parts`
// blocks, and a second pass combines the parts.

namespace rocm {

enum Kind : U64 { NORM, LARGEST, SMALLEST };

struct Arguments {
  Launch launch;
  U64 kind, n, lanes, parts;
  Array<const Element> x;
  void *results;
};

template <int Bytes> struct Precision {
  using Sum = F32;
  using Key = U32;
  static constexpr F32 SAFE = 0x1p80f, SCALE = 0x1p86f;
  static constexpr Key DOUBLING = 1u << 23;
};
template <> struct Precision<8> {
  using Sum = F64;
  using Key = U64;
  static constexpr F64 SAFE = 0x1p800, SCALE = 0x1p600;
  static constexpr Key DOUBLING = 1ull << 52;
};
using Limits = Precision<sizeof(Part)>;
using Sum = Limits::Sum;
using Key = Limits::Key;

// Sums of squares: of elements times SCALE, as they are, and over SCALE. The
// middle one takes the pieces whose squares add up to within SAFE of 1.
struct Squares {
  Sum small, middle, large;
};

template <class T> DEVICE Sum square(T x, Sum scale) {
  if constexpr (is_complex<T>) {
    return square(x.re, scale) + square(x.im, scale);
  } else {
    const Sum wide = convert<Sum>(x) * scale;
    return wide * wide;
  }
}

DEVICE Sum squares(const Values &values, Sum scale) {
  Sum sum = 0;
  UNROLL for (int i = 0; i < WIDTH; ++i) sum += square(values.at[i], scale);
  return sum;
}

DEVICE Squares combine(Squares a, Squares b) {
  return {a.small + b.small, a.middle + b.middle, a.large + b.large};
}

DEVICE void visit(const Arguments &all, const Element *x, Piece piece,
                  Squares *state) {
  const Values values = load(x, all.x.down, piece, false);
  const Sum sum = squares(values, 1);
  if (sum < 1 / Limits::SAFE)
    state->small += squares(values, Limits::SCALE);
  else if (sum <= Limits::SAFE)
    state->middle += sum;
  else
    state->large += squares(values, 1 / Limits::SCALE);
}

DEVICE void finish(const Arguments &all, U64 index, Squares sums) {
  constexpr Sum UP = Limits::SCALE, DOWN = 1 / UP;
  const Sum norm =
      sums.large != 0    ? root(sums.large + sums.middle * DOWN * DOWN) * UP
      : sums.middle != 0 ? root(sums.middle + sums.small * DOWN * DOWN)
                         : root(sums.small) * DOWN;
  static_cast<Part *>(all.results)[index] = convert<Part>(norm);
}

// The greatest key so far, and its first position, from 1. Zero is none.
struct Best {
  U64 key, position;
};

// An integer that grows with |re| + |im|, also where that sum overflows. It is
// turned over to find the smallest. Either way, NaN has the greatest.
template <class T> DEVICE Key key_of(T x, Key mask) {
  Sum size;
  Key key;
  if constexpr (is_complex<T>) {
    size = Abs(x.re) + Abs(x.im);
    key = bit_cast<Key>(size);
    if (!is_finite(size))
      key = bit_cast<Key>(Abs(x.re) / 2 + Abs(x.im) / 2) + Limits::DOUBLING;
  } else {
    size = Abs(convert<Sum>(x));
    key = bit_cast<Key>(size);
  }
  return size != size ? ~Key(0) : (key + 1) ^ mask;
}

DEVICE Best combine(Best a, Best b) {
  const bool wins =
      b.key > a.key || (b.key == a.key && b.position < a.position);
  return wins ? b : a;
}

DEVICE void visit(const Arguments &all, const Element *x, Piece piece,
                  Best *state) {
  const Values values = load(x, all.x.down, piece, true);
  Key greatest = 0;
  U32 at = 0;
  UNROLL for (int i = 0; i < WIDTH; ++i) {
    const Key key = key_of(values.at[i], all.kind == SMALLEST ? ~Key(0) : 0);
    if (key > greatest)
      greatest = key, at = i;
  }
  *state = combine(*state, {greatest, piece.first + at * piece.step + 1});
}

DEVICE void finish(const Arguments &all, U64 index, Best best) {
  static_cast<U64 *>(all.results)[index] = best.position;
}

template <class State>
DEVICE void measure(const Arguments &all, State *shared) {
  const U32 lanes = U32(all.lanes), tile = BLOCK / lanes;
  const U32 lane = threadIdx.x & (lanes - 1);
  const U64 parts = all.launch.pass == 0 ? all.parts : 1;
  const U64 pieces = parts_of<WIDTH>(all.n);
  State *states = reinterpret_cast<State *>(all.launch.scratch);

  for (U64 job = blockIdx.x; job < all.launch.jobs; job += gridDim.x) {
    const U64 group = divided(job, parts), part = job - group * parts;
    const U64 index = group * tile + threadIdx.x / lanes;
    const bool active = index < all.launch.count;
    State state{};
    if (active && all.launch.pass == 0) {
      const Element *x = item(all.x, index);
      for (U64 i = part * lanes + lane; i < pieces; i += parts * lanes)
        visit(all, x, piece_of(all.n, i, packs(x, all.x.down)), &state);
    } else if (active) {
      for (U64 i = lane; i < all.parts; i += lanes)
        state = combine(state, states[index * all.parts + i]);
    }

    // Each round reads the upper half of the lanes, and writes the lower.
    for (U32 half = lanes / 2; half > 0; half /= 2) {
      if (lane >= half && lane < 2 * half)
        shared[threadIdx.x] = state;
      __syncthreads();
      if (lane < half)
        state = combine(state, shared[threadIdx.x + half]);
    }
    if (lanes > 1)
      __syncthreads();

    if (active && lane == 0 && parts > 1)
      states[index * parts + part] = state;
    else if (active && lane == 0)
      finish(all, index, state);
  }
}

} // namespace rocm

KERNEL {
  __shared__ union {
    rocm::Squares squares[rocm::BLOCK];
    rocm::Best best[rocm::BLOCK];
  } shared;
  if (all.kind == rocm::NORM)
    rocm::measure(all, shared.squares);
  else if constexpr (sizeof(rocm::Part) > 2)
    rocm::measure(all, shared.best);
}
