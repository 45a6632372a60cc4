// The kernel that reduces each set of a tensor to a state, and then computes
// each element from its set's state. Threads meet only in shared memory, so the
// width of a wave plays no part. A Layer has:
//
//   Own                the arguments: x, dy if it READS_DY, out if it APPLIES
//   State              with identity() and combine(a, b)
//   gather(own, set, chunk)            the state of a chunk
//   finish(own, set, state, stores)    what apply needs; one thread `stores`
//   apply(own, set, finished, element) the element of out, unless that is null
//
// A layer that READS_DY applies in the type of one more argument: F32, and then
// F64 for a piece that overflowed.

namespace rocm::nn {

enum Phase { Whole, Gather, Combine, Apply };

struct Arguments {
  U64 phase, lanes, across, parts, sets, pieces;
  Axis kept[3], reduced[3];
  // The state of each part of each set, and then that of each whole set.
  Layer::State *states;
  Layer::Own own;
};

template <class L>
DEVICE void load(const Arguments &all, const typename L::Own &own, U32 start,
                 Chunk &chunk) {
  UNROLL for (int i = 0; i < PIECES; ++i) {
    const U32 at =
        start + offset<RANK>(all.reduced, piece_of(chunk, i) * WIDTH);
    chunk.x[i] = *reinterpret_cast<const Piece *>(own.x + at);
    if constexpr (L::READS_DY)
      chunk.dy[i] = *reinterpret_cast<const Piece *>(own.dy + at);
  }
}

template <class L, class Finished>
DEVICE void store(const Arguments &all, const typename L::Own &own, Set set,
                  const Finished &finished, const Chunk &chunk) {
  UNROLL for (int i = 0; i < PIECES; ++i) {
    if (!has(chunk, i))
      continue;
    F32 results[WIDTH];
    const auto compute = [&](auto... type) {
      F32 sum = 0;
      UNROLL for (int j = 0; j < WIDTH; ++j) {
        results[j] =
            L::apply(own, set, finished, element(chunk, i, j), type...);
        sum += results[j];
      }
      return is_finite(sum);
    };
    if constexpr (!L::READS_DY)
      compute();
    else if (!compute(F32(0)))
      compute(F64(0));
    Piece piece;
    UNROLL for (int j = 0; j < WIDTH; ++j) piece.at[j] = convert<T>(results[j]);
    const U32 at = offset<RANK>(all.reduced, piece_of(chunk, i) * WIDTH);
    *reinterpret_cast<Piece *>(own.out + set.start + at) = piece;
  }
}

// Gives each lane of a set the state of all. Lane i keeps its own in
// `shared[i * step]`. Each round writes one quarter, and reads the other three.
template <class L, class State>
DEVICE State share(State state, State *shared, U32 step, U32 lane, U32 lanes) {
  shared[lane * step] = state;
  __syncthreads();
  while (lanes > 1) {
    const U32 left = (lanes + 3) / 4;
    if (lane < left) {
      for (U32 other = lane + left; other < lanes; other += left)
        state = L::combine(state, shared[other * step]);
      shared[lane * step] = state;
    }
    lanes = left;
    __syncthreads();
  }
  state = shared[0];
  __syncthreads();
  return state;
}

template <class L, class State>
DEVICE void run_sets(const Arguments &all, const typename L::Own &own,
                     State *shared) {
  static_assert(sizeof(State) <= 16, "the host allows 16 bytes for a state");
  const U32 phase = U32(all.phase), sets = U32(all.sets);
  const U32 thread = threadIdx.x, lanes = U32(all.lanes), tile = BLOCK / lanes;
  const U32 lane = all.across ? thread / tile : thread & (lanes - 1);
  const U32 place = all.across ? thread & (tile - 1) : thread / lanes;
  const U32 next_lane = all.across ? tile : 1;
  const U32 tiles = (sets + tile - 1) / tile;
  const U32 parts = phase == Combine ? 1 : U32(all.parts);
  const U32 leap = parts * lanes * PIECES;

  for (U32 job = blockIdx.x; job < tiles * parts; job += gridDim.x) {
    const U32 part = job / tiles, set = (job - part * tiles) * tile + place;
    const bool active = set < sets;
    const U32 start = offset<3>(all.kept, set);
    const U32 first = part * lanes * PIECES + lane;
    Chunk chunk = {first, lanes, active ? U32(all.pieces) : 0, {}, {}};

    State state = L::identity();
    if constexpr (L::GATHERS) {
      if (phase == Whole || phase == Gather) {
        for (; chunk.first < chunk.end; chunk.first += leap) {
          load<L>(all, own, start, chunk);
          state = L::combine(state, L::gather(own, {set, start}, chunk));
        }
      } else if (active && phase == Combine) {
        for (U32 i = lane; i < U32(all.parts); i += lanes)
          state = L::combine(state, all.states[i * sets + set]);
      } else if (active) {
        state = all.states[parts * sets + set];
      }
      if (phase != Apply && lanes > 1)
        state = share<L>(state, shared + (thread - lane * next_lane), next_lane,
                         lane, lanes);
    }
    if (!active)
      continue;
    if (lane == 0 && (phase == Gather || phase == Combine))
      all.states[(phase == Gather ? part : U32(all.parts)) * sets + set] =
          state;
    if (phase == Gather)
      continue;

    const auto finished =
        L::finish(own, {set, start}, state, lane == 0 && phase != Apply);
    if constexpr (L::APPLIES) {
      if (phase == Combine || !own.out)
        continue;
      const bool is_held = phase == Whole && chunk.end <= leap;
      for (chunk.first = first; chunk.first < chunk.end; chunk.first += leap) {
        if (!is_held)
          load<L>(all, own, start, chunk);
        store<L>(all, own, {set, start}, finished, chunk);
      }
    }
  }
}

} // namespace rocm::nn

extern "C" __global__ void __launch_bounds__(rocm::BLOCK)
    run(const rocm::nn::Arguments arguments) {
  __shared__ rocm::nn::Layer::State shared[rocm::BLOCK];
  rocm::nn::run_sets<rocm::nn::Layer>(arguments, arguments.own, shared);
}
