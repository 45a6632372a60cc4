// Pooling over RANK axes of space, or if BACKWARD its gradient. A thread
// computes one element of `to`.

namespace rocm::nn {

// In the order of the Rust type.
enum Mode { Maximum, Average, AverageWithPadding };

struct Axis {
  // The lengths of `to` and of `from`.
  Divisor to, stride;
  U64 from, window, padding;
};

// Both tensors are planes, then space, then `inner` channels. The axes are
// listed from the fastest.
struct Arguments {
  U64 count, mode;
  Divisor inner;
  Axis axes[RANK];
  const T *from;
  T *to;
  // Each output's place in its plane of the input, or null.
  U32 *winners;
};

struct Range {
  int begin, end;
};

// The inputs in the window of an output.
DEVICE Range window(const Axis &axis, int output, int inputs) {
  const int begin = output * int(axis.stride.value) - int(axis.padding);
  return {Max(begin, 0), Min(begin + int(axis.window), inputs)};
}

// The outputs whose windows hold an input.
DEVICE Range holders(const Axis &axis, int input) {
  const int padded = input + int(axis.padding);
  const int past = Max(padded - int(axis.window) + int(axis.stride.value), 0);
  return {int(divide(past, axis.stride)),
          Min(int(divide(padded, axis.stride)) + 1, int(axis.from))};
}

// Visits a box of `from` in row-major order. Gives each place in the plane, and
// the product of `weigh(axis, index)` over its axes.
template <int AXIS, class Weigh, class Visit>
DEVICE void scan(const Arguments &all, const Range *box, U32 outer, U32 weight,
                 Weigh weigh, Visit visit) {
  if constexpr (AXIS < 0) {
    visit(outer, weight);
  } else {
    const Axis &axis = all.axes[AXIS];
    for (int i = box[AXIS].begin; i < box[AXIS].end; ++i)
      scan<AXIS - 1>(all, box, outer * U32(axis.from) + i,
                     weight * weigh(axis, i), weigh, visit);
  }
}

// The number that an average divides by, along one axis.
DEVICE U32 counted(const Arguments &all, const Axis &axis, Range inputs) {
  return all.mode == Average ? inputs.end - inputs.begin : U32(axis.window);
}

DEVICE void pool(const Arguments &all, U32 at) {
  U32 plane = at, place = 0, area = 1, from_area = 1, size = 1;
  const U32 inner = all.inner.value, channel = peel(plane, all.inner);
  Range box[RANK];
  UNROLL for (int i = 0; i < RANK; ++i) {
    const Axis &axis = all.axes[i];
    const int index = int(peel(plane, axis.to));
    box[i] =
        BACKWARD ? holders(axis, index) : window(axis, index, int(axis.from));
    place += index * area;
    area *= axis.to.value;
    from_area *= U32(axis.from);
    size *= counted(all, axis, box[i]);
  }
  const U32 start = plane * from_area * inner + channel;
  const auto read = [&](U32 i) { return value(all.from[start + i * inner]); };
  const auto visit = [&](auto each) {
    const auto weigh = [&](const Axis &axis, int i) {
      return counted(all, axis, window(axis, i, int(axis.to.value)));
    };
    scan<RANK - 1>(all, box, 0, 1, weigh, each);
  };

  F32 result = -infinity();
  if (all.mode == Maximum && !BACKWARD) {
    // The first of equals wins, or else the last NaN.
    U32 winner = ~0u;
    visit([&](U32 i, U32) {
      const F32 x = read(i);
      if (x > result || x != x || winner == ~0u)
        result = x, winner = i;
    });
    if (all.winners)
      all.winners[at] = winner;
  } else {
    const auto sum = [&](auto total) {
      if (!BACKWARD) {
        visit([&](U32 i, U32) { total += read(i); });
        total /= size;
      } else if (all.mode == Maximum) {
        visit([&](U32 i, U32) {
          const F32 dy = read(i);
          total += all.winners[start + i * inner] == place ? dy : 0;
        });
      } else {
        visit([&](U32 i, U32 divisor) { total += read(i) / divisor; });
      }
      return F32(total);
    };
    result = sum(F32(0));
    if (!is_finite(result))
      result = sum(F64(0));
  }
  all.to[at] = convert<T>(result);
}

} // namespace rocm::nn

extern "C" __global__ void __launch_bounds__(rocm::BLOCK)
    run(const rocm::nn::Arguments arguments) {
  using rocm::BLOCK;
  using rocm::U32;
  for (U32 at = blockIdx.x * BLOCK + threadIdx.x; at < U32(arguments.count);
       at += gridDim.x * BLOCK)
    rocm::nn::pool(arguments, at);
}
