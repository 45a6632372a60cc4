// MIOpen's convolution, on small packed tensors.
#include "case.h"

#include <numeric>

#include <miopen/miopen.h>

using bf16 = __bf16;
using Shape = std::vector<int>;
using Reals = std::vector<double>;

template <class T> T *create(miopenStatus_t (*routine)(T **)) {
  T *object;
  OK(routine(&object));
  return object;
}

miopenHandle_t handle() {
  static auto it = create(miopenCreate);
  return it;
}

Reals table(size_t len, auto entry) {
  Reals out(len);
  for (size_t i = 0; i < len; ++i)
    out[i] = entry(i);
  return out;
}

int count(const Shape &shape) {
  return std::reduce(shape.begin(), shape.end(), 1, std::multiplies());
}

// Indexing gives the values that it started with.
struct Tensor : Buffer<bf16> {
  std::vector<bf16> host = download();
  miopenTensorDescriptor_t descr = create(miopenCreateTensorDescriptor);

  Tensor(Shape shape, miopenTensorLayout_t layout)
      : Buffer(values<bf16>(count(shape))) {
    OK(miopenSetNdTensorDescriptorWithLayout(descr, miopenBFloat16, layout,
                                             shape.data(), shape.size()));
  }
  double operator[](size_t at) const { return host[at]; }

  // Checks that each element is now `entry(index)`.
  void holds(auto entry) const { expect(download(), table(len, entry), 2e-2); }
};

double sum(size_t len, auto term) {
  auto terms = table(len, term);
  return std::reduce(terms.begin(), terms.end());
}

// The gradient of one 3 by 3 filter that slides over one 6 by 6 image.
void filter_gradient_bf16() {
  constexpr int CHANNELS = 4;
  Tensor x({1, CHANNELS, 6, 6}, miopenTensorNHWC),
      dy({1, 1, 4, 4}, miopenTensorNHWC),
      dw({1, CHANNELS, 3, 3}, miopenTensorNHWC);
  auto it = create(miopenCreateConvolutionDescriptor);
  OK(miopenInitConvolutionDescriptor(it, miopenConvolution, 0, 0, 1, 1, 1, 1));
  size_t found;
  miopenConvSolution_t best;
  OK(miopenConvolutionBackwardWeightsGetSolution(
      handle(), dy.descr, x.descr, it, dw.descr, 1, &found, &best));
  OK(miopenConvolutionBackwardWeightsImmediate(
      handle(), dy.descr, dy.data, x.descr, x.data, it, dw.descr, dw.data,
      Buffer<char>(best.workspace_size + 1).data, best.workspace_size,
      best.solution_id));
  dw.holds([&](int i) {
    int channel = i % CHANNELS, tap = i / CHANNELS;
    return sum(16, [&](int at) {
      int row = at / 4 + tap / 3, column = at % 4 + tap % 3;
      return dy[at] * x[(row * 6 + column) * CHANNELS + channel];
    });
  });
}

int main(int argc, char **argv) {
  return run(argc, argv, {{"filter_gradient_bf16", filter_gradient_bf16}});
}
