// The kernel of a reduction. Threads exchange values only through shared
// memory, so it runs on waves of any width.

namespace rocm {

using State = Item;

struct Schedule {
  U64 results, pieces, lanes, across, parts, pass;
  State *states;
};

struct Arguments {
  Operands all;
  Schedule schedule;
};

DEVICE void reduce(const Operands &all, const Schedule &plan, State *shared) {
  const U32 thread = threadIdx.x, lanes = U32(plan.lanes), tile = BLOCK / lanes;
  const U32 lane = plan.across ? thread / tile : thread & (lanes - 1);
  const U32 place = plan.across ? thread & (tile - 1) : thread / lanes;
  const U32 next_lane = plan.across ? tile : 1;
  const U64 tiles = quotient(plan.results + tile - 1, tile);
  const U64 parts = plan.pass == 0 ? plan.parts : 1;

  for (U64 job = blockIdx.x; job < tiles * parts; job += gridDim.x) {
    const U64 part = quotient(job, tiles);
    const U64 result = (job - part * tiles) * tile + place;
    const bool active = result < plan.results;
    State state = Reducer0::identity(all);
    Offsets at{};
    if (active) {
      seek<RANK, KEPT, 1>(all, at, result);
      if (plan.pass == 0) {
        visit_every(
            all, at, part * lanes + lane, parts * lanes, plan.pieces,
            [&](State next) { state = Reducer0::combine(all, state, next); });
      } else {
        for (U64 i = lane; i < plan.parts; i += lanes)
          state = Reducer0::combine(all, state,
                                    plan.states[i * plan.results + result]);
      }
    }

    // Each round reads the upper half of the lanes, and writes the lower.
    shared[thread] = state;
    __syncthreads();
    for (U32 half = lanes / 2; half > 0; half /= 2) {
      if (lane < half) {
        state =
            Reducer0::combine(all, state, shared[thread + half * next_lane]);
        shared[thread] = state;
      }
      __syncthreads();
    }

    if (active && lane == 0) {
      if (parts > 1)
        plan.states[part * plan.results + result] = state;
      else
        finish(all, at, state);
    }
  }
}

} // namespace rocm

extern "C" __global__ void __launch_bounds__(rocm::BLOCK)
    run(const rocm::Arguments arguments) {
  __shared__ rocm::State shared[rocm::BLOCK];
  rocm::reduce(arguments.all, arguments.schedule, shared);
}
