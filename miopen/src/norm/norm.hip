// The norms and their gradients, as layers of kernel/sets.hip.

namespace rocm::nn {

enum class Kind { Batch, Layer, Group };

// A group is `channels` channels of `area` elements.
struct Shape {
  Divisor groups, channels, area;
  F64 inverse_size, epsilon;
};

// How to normalise a set. Its mean is 2 * (high + low): two parts keep a small
// spread around a large mean, and halves keep x - mean from overflowing.
struct alignas(16) Normal {
  F32 high, low, twice_inverse, unused;
};

DEVICE Normal normal_of(F64 mean, F64 variance, const Shape &shape) {
  const F64 square = variance + shape.epsilon;
  const F32 high = F32(mean / 2), narrow = F32(square);
  F32 twice_inverse = 2 / ::sqrtf(narrow);
  if (!(is_finite(narrow) && narrow > LEAST_SQUARES))
    twice_inverse = F32(2 / ::sqrt(square));
  const F32 low = is_finite(high) ? F32(mean / 2 - high) : 0;
  return {high, low, twice_inverse, 0};
}

DEVICE F32 normalize(const Normal &it, F32 x) {
  return (::fmaf(x, 0.5f, -it.high) - it.low) * it.twice_inverse;
}

// An element's scale or bias. No piece of a group crosses the end of a channel.
template <Kind KIND>
DEVICE F32 parameter(const P *all, const Shape &shape, Set set, Element e) {
  if constexpr (KIND == Kind::Layer) {
    const auto *pieces = reinterpret_cast<const Pack<P, WIDTH> *>(all);
    return value(pieces[e.piece].at[e.within]);
  } else {
    const U32 group = peel(set.index, shape.groups);
    return value(all[group * shape.channels.value +
                     divide(e.piece * WIDTH, shape.area)]);
  }
}

// A set of batch norm is one channel, so its parameters are read only once.
struct Channel {
  Normal normal;
  F32 scale, bias;
};

template <Kind KIND> struct Norm : Summing {
  struct Own {
    const T *x;
    const P *scale, *bias;
    T *out;
    Normal *normals;
    P *mean, *inverse_deviation;
    // Both are null unless they are to be updated.
    F32 *running_mean, *running_variance;
    Shape shape;
    F64 momentum;
  };

  DEVICE F32 pivot(T x) { return is_finite(value(x)) ? value(x) : 0; }

  // The sums of d and of its square, where d is the distance from the set's
  // first element. That square is at most the size times the variance, so in
  // F64 little cancels. The chunk's own first element does the same for F32.
  DEVICE State gather(const Own &own, Set set, const Chunk &chunk) {
    const F32 near = pivot(chunk.x[0].at[0]);
    const auto terms = [&](auto x, auto, Element) {
      return pair(x - near, (x - near) * (x - near));
    };
    const bool shows_underflow = F32(own.shape.epsilon) < LEAST_SQUARES;
    const State it = sums(chunk, terms, shows_underflow ? LEAST_SQUARES : 0);
    U32 count = 0;
    each(chunk, [&](Element) { ++count; });
    const F64 step = F64(near) - pivot(own.x[set.start]);
    const F64 first = it.first + count * step;
    return {first, it.second + step * (it.first + first)};
  }

  DEVICE Channel finish(const Own &own, Set set, State it, bool stores) {
    const F64 share = own.shape.inverse_size, step = it.first * share;
    const F64 mean = pivot(own.x[set.start]) + step;
    const F64 spread = it.second * share - step * step;
    const F64 variance = spread < 0 ? 0 : spread;
    const Normal normal = normal_of(mean, variance, own.shape);
    const U32 at = set.index;
    if (stores) {
      own.normals[at] = normal;
      own.mean[at] = convert<P>(F32(mean));
      own.inverse_deviation[at] = convert<P>(normal.twice_inverse / 2);
    }
    if constexpr (KIND != Kind::Batch)
      return {normal, 0, 0};
    if (stores && own.running_mean) {
      const auto move = [&](F32 &old, F64 goal) {
        old = F32((1 - own.momentum) * old + own.momentum * goal);
      };
      move(own.running_mean[at], mean);
      move(own.running_variance[at], variance / (1 - share));
    }
    return {normal, value(own.scale[at]), value(own.bias[at])};
  }

  DEVICE F32 apply(const Own &own, Set set, Channel it, Element e) {
    if constexpr (KIND != Kind::Batch) {
      it.scale = parameter<KIND>(own.scale, own.shape, set, e);
      it.bias = parameter<KIND>(own.bias, own.shape, set, e);
    }
    return ::fmaf(normalize(it.normal, e.x), it.scale, it.bias);
  }
};

// Batch norm by a given mean and variance.
struct Inference : Summing {
  static constexpr bool GATHERS = false;

  struct Own {
    const T *x;
    const P *scale, *bias, *mean, *variance;
    T *out;
    Shape shape;
  };

  DEVICE Channel finish(const Own &own, Set set, State, bool) {
    const U32 at = set.index;
    return {normal_of(value(own.mean[at]), value(own.variance[at]), own.shape),
            value(own.scale[at]), value(own.bias[at])};
  }

  DEVICE F32 apply(const Own &, Set, Channel it, Element e) {
    return ::fmaf(normalize(it.normal, e.x), it.scale, it.bias);
  }
};

struct Gradient : Summing {
  static constexpr bool READS_DY = true;

  struct Own {
    const T *x, *dy;
    const P *scale;
    const Normal *normals;
    T *out;
    P *dscale, *dbias;
    Shape shape;
  };

  DEVICE void store_sums(const Own &own, Set channel, State it) {
    own.dbias[channel.index] = convert<P>(it.first);
    own.dscale[channel.index] = convert<P>(it.second);
  }
};

// The gradient by x. That of batch norm has the sums for the parameters too.
template <Kind KIND> struct InputGradient : Gradient {
  DEVICE F32 scale(const Own &own, Set set, Element e) {
    return KIND == Kind::Batch ? 1
                               : parameter<KIND>(own.scale, own.shape, set, e);
  }

  DEVICE State gather(const Own &own, Set set, const Chunk &chunk) {
    const Normal normal = own.normals[set.index];
    return sums(chunk, [&](auto, auto dy, Element e) {
      const auto by_normal = dy * scale(own, set, e);
      return pair(by_normal, by_normal * normalize(normal, e.x));
    });
  }

  struct Finished {
    Normal normal;
    F64 mean, moment;
    F32 factor;
  };

  DEVICE Finished finish(const Own &own, Set set, State it, bool stores) {
    const Normal normal = own.normals[set.index];
    F32 factor = normal.twice_inverse / 2;
    if constexpr (KIND == Kind::Batch) {
      factor *= value(own.scale[set.index]);
      if (stores)
        store_sums(own, set, it);
    }
    const F64 share = own.shape.inverse_size;
    return {normal, it.first * share, it.second * share, factor};
  }

  template <class R>
  DEVICE F32 apply(const Own &own, Set set, Finished it, Element e, R) {
    const R along = normalize(it.normal, e.x) * R(it.moment) + R(it.mean);
    return F32((R(e.dy) * scale(own, set, e) - along) * it.factor);
  }
};

// The gradients by the parameters of layer or group norm. A set is one channel
// of all the images, and no piece crosses the end of an image's channel.
struct ParameterGradient : Gradient {
  static constexpr bool APPLIES = false;

  DEVICE State gather(const Own &own, Set channel, const Chunk &chunk) {
    const Normal *group =
        own.normals + divide(channel.index, own.shape.channels);
    return sums(chunk, [&](auto, auto dy, Element e) {
      const U32 image = divide(e.piece * WIDTH, own.shape.area);
      return pair(dy,
                  dy * normalize(group[image * own.shape.groups.value], e.x));
    });
  }

  DEVICE bool finish(const Own &own, Set channel, State it, bool stores) {
    if (stores)
      store_sums(own, channel, it);
    return stores;
  }
};

} // namespace rocm::nn
