// One pass of a convolution of T, with a thread for each element of the result.
// No tensor has 2^31 elements, and no padded axis is that long, so 32 bits hold
// any index. Offsets have 64.

namespace rocm {

struct Tensor {
  T *start;
  I64 shape[5], strides[5];
};

struct Arguments {
  Tensor x, w, y;
  I64 padding[3], stride[3], dilation[3], groups;
  F64 alpha, beta;
};

// The two factors of a term, as offsets from the start of their tensors.
struct Term {
  I64 first, second;
};

// Moves `term` along one axis of space, for the result's place `own` and the
// place `other` that is summed over. It is false if there is no such term.
DEVICE bool advance(const Arguments &all, int axis, I32 own, I32 other,
                    Term &term) {
  const I32 padding = I32(all.padding[axis]), stride = I32(all.stride[axis]);
  const I32 dilation = I32(all.dilation[axis]);
  const int at = axis + 2;
  if constexpr (PASS == InputGradient) {
    const I32 reach = own + padding - other * dilation;
    const U32 place = U32(reach) / U32(stride);
    term.first += place * all.y.strides[at];
    term.second += other * all.w.strides[at];
    return reach >= 0 && place * stride == U32(reach) &&
           place < U32(all.y.shape[at]);
  } else {
    const I32 place = PASS == Forward ? own : other;
    const I32 tap = PASS == Forward ? other : own;
    const I32 source = place * stride - padding + tap * dilation;
    term.first += source * all.x.strides[at];
    term.second += other * (PASS == Forward ? all.w : all.y).strides[at];
    return U32(source) < U32(all.x.shape[at]);
  }
}

// The sum for the result's element `at`.
template <class Sum> DEVICE Sum gather(const Arguments &all, const U32 at[5]) {
  const Tensor &x = all.x, &w = all.w, &y = all.y;
  const Tensor &first = PASS == InputGradient ? y : x;
  const Tensor &second = PASS == FilterGradient ? y : w;
  const U32 inputs = U32(w.shape[1]);
  const U32 outputs = U32(w.shape[0]) / U32(all.groups);
  // The innermost loop has `count` terms, over channels or else over the batch.
  Term start, step;
  U32 count;
  if constexpr (PASS == Forward) {
    start = {at[0] * x.strides[0] + at[1] / outputs * inputs * x.strides[1],
             at[1] * w.strides[0]};
    step = {x.strides[1], w.strides[1]};
    count = inputs;
  } else if constexpr (PASS == InputGradient) {
    const U32 channel = at[1] / inputs * outputs;
    start = {at[0] * y.strides[0] + channel * y.strides[1],
             channel * w.strides[0] + at[1] % inputs * w.strides[1]};
    step = {y.strides[1], w.strides[0]};
    count = outputs;
  } else {
    start = {(at[0] / outputs * inputs + at[1]) * x.strides[1],
             at[0] * y.strides[1]};
    step = {x.strides[0], y.strides[0]};
    count = U32(x.shape[0]);
  }
  Sum sum = 0;
  for (I32 i = 0; i < I32(second.shape[2]); i++)
    for (I32 j = 0; j < I32(second.shape[3]); j++)
      for (I32 k = 0; k < I32(second.shape[4]); k++) {
        Term term = start;
        if (!advance(all, 0, at[2], i, term) ||
            !advance(all, 1, at[3], j, term) ||
            !advance(all, 2, at[4], k, term))
          continue;
        for (U32 index = 0; index < count; index++) {
          sum += convert<Sum>(first.start[term.first]) *
                 convert<Sum>(second.start[term.second]);
          term = {term.first + step.first, term.second + step.second};
        }
      }
  return sum;
}

template <class Sum> DEVICE void convolve(const Arguments &all) {
  const Tensor &result = PASS == Forward         ? all.y
                         : PASS == InputGradient ? all.x
                                                 : all.w;
  U32 len = 1;
  UNROLL for (int axis = 0; axis < 5; axis++) len *= U32(result.shape[axis]);
  for (U32 index = blockIdx.x * BLOCK + threadIdx.x; index < len;
       index += gridDim.x * BLOCK) {
    U32 at[5], rest = index;
    T *element = result.start;
    UNROLL for (int axis = 4; axis >= 0; axis--) {
      at[axis] = rest % U32(result.shape[axis]);
      rest /= U32(result.shape[axis]);
      element += at[axis] * result.strides[axis];
    }
    Sum value = Sum(all.alpha) * gather<Sum>(all, at);
    if (all.beta != 0)
      value += Sum(all.beta) * convert<Sum>(*element);
    *element = convert<T>(value);
  }
}

} // namespace rocm

// A filter's gradient has a term for each place of a batch, which is too many
// to add one after another in F32.
extern "C" __global__ void __launch_bounds__(rocm::BLOCK)
    run(const rocm::Arguments arguments) {
  if constexpr (sizeof(rocm::T) == 8 || rocm::PASS == rocm::FilterGradient)
    rocm::convolve<rocm::F64>(arguments);
  else
    rocm::convolve<rocm::F32>(arguments);
}
