// Softmax and its gradient, as layers of kernel/sets.hip.

namespace rocm::nn {

struct Softmax : Summing {
  struct Own {
    const T *x;
    T *out;
    U64 logarithms;
  };

  // The sum is of exp(x - largest). A NaN reaches the result through it.
  struct State {
    F32 largest, sum;
  };

  DEVICE State identity() { return {-infinity(), 0}; }

  // A part that is wholly masked adds nothing to its set.
  DEVICE F32 base(F32 largest) { return largest == -infinity() ? 0 : largest; }

  DEVICE State combine(State a, State b) {
    const F32 largest = Max(a.largest, b.largest), from = base(largest);
    return {largest, a.sum * ::expf(a.largest - from) +
                         b.sum * ::expf(b.largest - from)};
  }

  DEVICE State gather(const Own &, Set, const Chunk &chunk) {
    State it = identity();
    each(chunk, [&](Element e) { it.largest = Max(it.largest, e.x); });
    each(chunk, [&](Element e) { it.sum += ::expf(e.x - base(it.largest)); });
    return it;
  }

  DEVICE Pair<F32> finish(const Own &own, Set, State it, bool) {
    return {it.largest, own.logarithms ? ::logf(it.sum) : 1 / it.sum};
  }

  DEVICE F32 apply(const Own &own, Set, Pair<F32> it, Element e) {
    const F32 shifted = e.x - it.first;
    return own.logarithms ? shifted - it.second : ::expf(shifted) * it.second;
  }
};

// Its x is the output of softmax.
struct SoftmaxGradient : Summing {
  static constexpr bool READS_DY = true;

  struct Own {
    const T *x, *dy;
    T *out;
    U64 logarithms;
  };

  DEVICE State gather(const Own &own, Set, const Chunk &chunk) {
    return sums(chunk, [&](auto y, auto dy, Element) {
      return pair<decltype(y)>(own.logarithms ? dy : y * dy, 0);
    });
  }

  DEVICE F64 finish(const Own &, Set, State it, bool) { return it.first; }

  template <class R>
  DEVICE F32 apply(const Own &own, Set, F64 total, Element e, R) {
    return F32(own.logarithms ? e.dy - R(total) * ::expf(e.x)
                              : (e.dy - R(total)) * e.x);
  }
};

} // namespace rocm::nn
