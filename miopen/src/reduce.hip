// Reductions and their gradients, as layers of kernel/sets.hip.

namespace rocm::nn {

// In the order of the Rust type.
enum class Reduction { Sum, Mean, Product, Min, Max, MaxAbs, Norm1, Norm2 };

struct Reducing : Summing {
  // A reduction has y, and its gradient has by_y and out. The others are null.
  struct Own {
    const T *x;
    const P *by_y;
    T *out;
    P *y;
    U64 reduction, size;
  };

  DEVICE bool is(const Own &own, Reduction reduction) {
    return U32(own.reduction) == U32(reduction);
  }

  // Stores the result, or gives the gradient by it.
  template <class R>
  DEVICE F32 exchange(const Own &own, Set set, R result, bool stores) {
    if (stores && own.y)
      own.y[set.index] = convert<P>(result);
    return own.by_y ? value(own.by_y[set.index]) : 0;
  }
};

// Sum, Mean and the norms. It has the gradient of Norm2 alone.
struct Total : Reducing {
  DEVICE State gather(const Own &own, Set, const Chunk &chunk) {
    const bool squares = is(own, Reduction::Norm2);
    const auto terms = [&](auto x, auto, Element) {
      const auto factor = squares ? x : 1;
      return pair<decltype(x)>(0, (is(own, Reduction::Norm1) ? Abs(x) : x) *
                                      factor);
    };
    return sums(chunk, terms, squares ? LEAST_SQUARES : 0);
  }

  DEVICE F64 finish(const Own &own, Set set, State it, bool stores) {
    if (!stores && !own.out)
      return 0;
    const F64 result = is(own, Reduction::Norm2)  ? ::sqrt(it.second)
                       : is(own, Reduction::Mean) ? it.second / U32(own.size)
                                                  : it.second;
    const F32 by_y = exchange(own, set, result, stores);
    return own.out && result != 0 ? by_y / result : 0;
  }

  DEVICE F32 apply(const Own &, Set, F64 factor, Element e) {
    return F32(e.x * factor);
  }
};

// Min, Max and MaxAbs.
struct Extreme : Reducing {
  struct State {
    F32 best;
    U32 ties;
  };

  DEVICE F32 key(const Own &own, F32 x) {
    return is(own, Reduction::Min) ? -x : is(own, Reduction::Max) ? x : Abs(x);
  }

  DEVICE State identity() { return {-infinity(), 0}; }

  // A NaN wins, and nothing ties with it.
  DEVICE State combine(State a, State b) {
    const F32 best = a.best > b.best || a.best != a.best ? a.best : b.best;
    return {best,
            (a.best == best ? a.ties : 0) + (b.best == best ? b.ties : 0)};
  }

  DEVICE State gather(const Own &own, Set, const Chunk &chunk) {
    State it = identity();
    each(chunk, [&](Element e) { it = combine(it, {key(own, e.x), 1}); });
    return it;
  }

  DEVICE Pair<F32> finish(const Own &own, Set set, State it, bool stores) {
    const F32 by_y = exchange(own, set, key(own, it.best), stores);
    return {it.best, it.best != it.best ? it.best : by_y / it.ties};
  }

  DEVICE F32 apply(const Own &own, Set, Pair<F32> it, Element e) {
    const int sign = is(own, Reduction::MaxAbs) ? (e.x > 0) - (e.x < 0) : 1;
    return (key(own, e.x) == it.first ? sign : 0) * it.second;
  }
};

struct Product : Reducing {
  // Of the factors but the zeros. With its own exponent, no order overflows.
  struct State {
    F32 mantissa;
    U32 zeros;
    I64 exponent;
  };

  DEVICE State of(F32 x) {
    int exponent = 0;
    if (x == 0)
      return {::copysignf(1.0f, x), 1, 0};
    const F32 mantissa = is_finite(x) ? split(x, &exponent) : x;
    return {mantissa, 0, exponent};
  }

  DEVICE F64 join(F64 mantissa, I64 exponent) {
    return scaled(mantissa, int(Min<I64>(Max<I64>(exponent, -500), 500)));
  }

  DEVICE State identity() { return {1, 0, 0}; }

  DEVICE State combine(State a, State b) {
    const State both = of(a.mantissa * b.mantissa);
    return {both.mantissa, a.zeros + b.zeros,
            a.exponent + b.exponent + both.exponent};
  }

  DEVICE State gather(const Own &, Set, const Chunk &chunk) {
    State it = identity();
    each(chunk, [&](Element e) { it = combine(it, of(e.x)); });
    return it;
  }

  struct Finished {
    State all;
    F32 by_y;
  };

  DEVICE Finished finish(const Own &own, Set set, State it, bool stores) {
    const F64 result = join(it.mantissa * F32(it.zeros == 0), it.exponent);
    return {it, exchange(own, set, result, stores)};
  }

  DEVICE F32 apply(const Own &, Set, Finished it, Element e) {
    const State own = of(e.x);
    const F32 others =
        it.all.mantissa / own.mantissa * F32(it.all.zeros == own.zeros);
    return F32(join(F64(others) * it.by_y, it.all.exponent - own.exponent));
  }
};

} // namespace rocm::nn
