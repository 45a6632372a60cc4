// MIOpen's layers, each on a few small packed tensors.
#include "case.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#define MIOPEN_BETA_API 1
#include <miopen/miopen.h>

using f16 = _Float16;
using bf16 = __bf16;
using Shape = std::vector<int>;
using Reals = std::vector<double>;

float ONE = 1, ZERO = 0;

template <class T>
constexpr auto TYPE = std::is_same_v<T, f16>    ? miopenHalf
                      : std::is_same_v<T, bf16> ? miopenBFloat16
                                                : miopenFloat;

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
template <class T> struct Tensor : Buffer<T> {
  std::vector<T> host = this->download();
  miopenTensorDescriptor_t descr = create(miopenCreateTensorDescriptor);

  explicit Tensor(Shape shape) : Buffer<T>(values<T>(count(shape))) {
    OK(miopenSetTensorDescriptor(descr, TYPE<T>, shape.size(), shape.data(),
                                 nullptr));
  }
  Tensor(Shape shape, miopenTensorLayout_t layout) : Tensor(shape) {
    OK(miopenSetNdTensorDescriptorWithLayout(descr, TYPE<T>, layout,
                                             shape.data(), shape.size()));
  }
  double operator[](size_t at) const { return host[at]; }

  // Checks that each element is now `entry(index)`.
  void holds(auto entry) const {
    expect(this->download(), table(this->len, entry),
           sizeof(T) == 2 ? 2e-2 : 1e-3);
  }
};

double sum(size_t len, auto term) {
  auto terms = table(len, term);
  return std::reduce(terms.begin(), terms.end());
}

// Only the power function reads the parameters. `slope` is optional.
template <class T>
void activation(miopenActivationMode_t mode, double function(double),
                double slope(double) = nullptr) {
  Shape shape{1, 1, 1, 30};
  Tensor<T> x(shape), y(shape), dy(shape), dx(shape);
  auto it = create(miopenCreateActivationDescriptor);
  OK(miopenSetActivationDescriptor(it, mode, 1.5, 0.75, 2.5));
  OK(miopenActivationForward(handle(), it, &ONE, x.descr, x.data, &ZERO,
                             y.descr, y.data));
  y.holds([&](int i) { return function(x[i]); });
  if (!slope)
    return;
  OK(miopenActivationBackward(handle(), it, &ONE, y.descr, y.data, dy.descr,
                              dy.data, x.descr, x.data, &ZERO, dx.descr,
                              dx.data));
  dx.holds([&](int i) { return dy[i] * slope(x[i]); });
}

void power() {
  activation<float>(miopenActivationPOWER,
                    [](double x) { return std::pow(1.5 + 0.75 * x, 2.5); });
}

void sigmoid_f16() {
  activation<f16>(
      miopenActivationLOGISTIC, [](double x) { return 1 / (1 + std::exp(-x)); },
      [](double x) { return 1 / (2 + 2 * std::cosh(x)); });
}

void softplus_f16() {
  activation<f16>(miopenActivationSOFTRELU,
                  [](double x) { return std::log1p(std::exp(x)); });
}

void log_softmax_f16() {
  Tensor<f16> x({1, 5, 3, 1}), y({1, 5, 3, 1});
  OK(miopenSoftmaxForward_V2(handle(), &ONE, x.descr, x.data, &ZERO, y.descr,
                             y.data, MIOPEN_SOFTMAX_LOG,
                             MIOPEN_SOFTMAX_MODE_CHANNEL));
  y.holds([&](int i) {
    return x[i] -
           std::log(sum(5, [&](int c) { return std::exp(x[c * 3 + i % 3]); }));
  });
}

// Takes the largest value of each window, and sends the gradient back to it.
// The three lists have no entries for the images and the channels.
void max_pooling(Shape shape, Shape window, Shape stride, Shape padding) {
  Shape pooled = shape;
  for (size_t a = 0; a < window.size(); ++a)
    pooled[a + 2] = (shape[a + 2] + 2 * padding[a] - window[a]) / stride[a] + 1;
  Tensor<float> x(shape), dx(shape), y(pooled), dy(pooled);
  auto covers = [&](int to, int from) {
    for (int a = window.size(); a--;
         from /= shape[a + 2], to /= pooled[a + 2]) {
      int offset =
          from % shape[a + 2] + padding[a] - to % pooled[a + 2] * stride[a];
      if (offset < 0 || offset >= window[a])
        return false;
    }
    return to == from;
  };
  auto winner = [&](int to) {
    auto seen =
        table(x.len, [&](int i) { return covers(to, i) ? x[i] : -INFINITY; });
    return std::ranges::max_element(seen) - seen.begin();
  };

  auto it = create(miopenCreatePoolingDescriptor);
  OK(miopenSetNdPoolingDescriptor(it, miopenPoolingMax, window.size(),
                                  window.data(), padding.data(),
                                  stride.data()));
  OK(miopenSetPoolingIndexType(it, miopenIndexUint32));
  OK(miopenSetPoolingWorkSpaceIndexMode(it, miopenPoolingWorkspaceIndexImage));
  size_t bytes;
  OK(miopenPoolingGetWorkSpaceSizeV2(it, y.descr, &bytes));
  Buffer<char> indices(bytes);
  OK(miopenPoolingForward(handle(), it, &ONE, x.descr, x.data, &ZERO, y.descr,
                          y.data, true, indices.data, bytes));
  y.holds([&](int i) { return x[winner(i)]; });
  OK(miopenPoolingBackward(handle(), it, &ONE, y.descr, y.data, dy.descr,
                           dy.data, x.descr, x.data, &ZERO, dx.descr, dx.data,
                           indices.data));
  dx.holds([&](int at) {
    return sum(y.len, [&](int i) { return winner(i) == at ? dy[i] : 0; });
  });
}

void add() {
  Shape shape{1, 1, 1, 42};
  Tensor<float> a(shape), b(shape), c(shape);
  float alpha = 2, beta = -0.5;
  OK(miopenOpTensor(handle(), miopenTensorOpAdd, &alpha, a.descr, a.data, &beta,
                    b.descr, b.data, &ZERO, c.descr, c.data));
  c.holds([&](int i) { return alpha * a[i] + beta * b[i]; });
}

void reduce() {
  Tensor<float> x({2, 3, 4}), y({1, 3, 1});
  auto it = create(miopenCreateReduceTensorDescriptor);
  OK(miopenSetReduceTensorDescriptor(
      it, MIOPEN_REDUCE_TENSOR_ADD, miopenFloat, MIOPEN_PROPAGATE_NAN,
      MIOPEN_REDUCE_TENSOR_NO_INDICES, MIOPEN_32BIT_INDICES));
  size_t bytes;
  OK(miopenGetReductionWorkspaceSize(handle(), it, x.descr, y.descr, &bytes));
  OK(miopenReduceTensor(handle(), it, nullptr, 0, Buffer<char>(bytes + 1).data,
                        bytes, &ONE, x.descr, x.data, &ZERO, y.descr, y.data));
  y.holds([&](int c) {
    return sum(8, [&](int i) { return x[i / 4 * 12 + c * 4 + i % 4]; });
  });
}

void batch_norm_inference() {
  Shape shape{3, 4, 15, 1}, channels{1, 4, 1, 1};
  Tensor<float> x(shape), y(shape), scale(channels), bias(channels),
      mean(channels), variance(channels);
  double epsilon = 2; // It keeps the root's argument positive.
  OK(miopenBatchNormalizationForwardInference_V2(
      handle(), miopenBNSpatial, &ONE, &ZERO, x.descr, x.data, y.descr, y.data,
      scale.descr, bias.descr, mean.descr, variance.descr, scale.data,
      bias.data, mean.data, variance.data, epsilon));
  y.holds([&](int i) {
    int c = i / 15 % 4;
    return scale[c] * (x[i] - mean[c]) / std::sqrt(variance[c] + epsilon) +
           bias[c];
  });
}

// With channels last, MIOpen's blocks of threads have two axes.
void batch_norm_training() {
  constexpr int AREA = 33 * 33;
  Shape shape{2, 2, AREA, 1}, channels{1, 2, 1, 1};
  auto last = miopenTensorNHWC;
  Tensor<float> x(shape, last), y(shape, last), scale(channels, last),
      mean(channels, last), inverse(channels, last);
  OK(miopenBatchNormalizationForwardTraining_V2(
      handle(), miopenBNSpatial, &ONE, &ZERO, x.descr, x.data, y.descr, y.data,
      scale.descr, scale.descr, mean.descr, inverse.descr, scale.data,
      scale.data, 0, nullptr, nullptr, 1e-3, mean.data, inverse.data));
  mean.holds([&](int c) {
    return sum(2 * AREA, [&](int i) { return x[2 * i + c]; }) / (2 * AREA);
  });
}

// Two rows of mean 0, with inverse deviations 1 and 2. The input serves as the
// gradient too, and its first row as the scale.
void layer_norm_backward_bf16() {
  constexpr int LEN = 512, AXIS = 4;
  Shape shape{2, 1, 1, 1, LEN};
  Tensor<bf16> x(shape), dx(shape), dscale({LEN}), dbias({LEN}), rows({2});
  Buffer<bf16> mean(2), inverse(std::vector<bf16>{bf16(1), bf16(2)});
  size_t bytes;
  OK(miopenGetLayerNormBackwardWorkspaceSize(
      handle(), MIOPEN_WEIGHT_BIAS, x.descr, x.descr, dscale.descr, rows.descr,
      rows.descr, AXIS, dx.descr, dscale.descr, dbias.descr, &bytes));
  OK(miopenLayerNormBackward(
      handle(), MIOPEN_WEIGHT_BIAS, Buffer<char>(bytes + 1).data, bytes,
      x.descr, x.data, x.descr, x.data, dscale.descr, x.data, rows.descr,
      mean.data, rows.descr, inverse.data, AXIS, dx.descr, dx.data,
      dscale.descr, dscale.data, dbias.descr, dbias.data));
  dx.holds([&](int at) {
    int row = at / LEN;
    double r = row + 1;
    auto moment = [&](int power) {
      auto term = [&](int i) {
        return x[i] * std::pow(x[row * LEN + i], power);
      };
      return sum(LEN, term) / LEN;
    };
    return r * (x[at] * x[at % LEN] - moment(1) - r * r * x[at] * moment(2));
  });
}

// The gradient of one 3 by 3 filter that slides over one 6 by 6 image.
void filter_gradient_bf16() {
  constexpr int CHANNELS = 4;
  Tensor<bf16> x({1, CHANNELS, 6, 6}, miopenTensorNHWC),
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
  return run(
      argc, argv,
      {{"power", power},
       {"sigmoid_f16", sigmoid_f16},
       {"softplus_f16", softplus_f16},
       {"log_softmax_f16", log_softmax_f16},
       {"pooling_2d",
        [] { max_pooling({2, 3, 6, 5}, {3, 2}, {2, 1}, {1, 1}); }},
       {"pooling_3d",
        [] { max_pooling({1, 2, 3, 4, 5}, {2, 2, 3}, {1, 2, 2}, {0, 1, 1}); }},
       {"add", add},
       {"reduce", reduce},
       {"batch_norm_inference", batch_norm_inference},
       {"batch_norm_training", batch_norm_training},
       {"layer_norm_backward_bf16", layer_norm_backward_bf16},
       {"filter_gradient_bf16", filter_gradient_bf16}});
}
