// Forward transforms by rocFFT, against the sums that define them.
#include "case.h"

#include <rocfft/rocfft.h>

#include <numbers>
#include <numeric>

using f16 = _Float16;
using Sizes = std::vector<size_t>;

template <class T>
constexpr rocfft_precision precision =
    sizeof(T) == 2   ? rocfft_precision_half
    : sizeof(T) == 4 ? rocfft_precision_single
                     : rocfft_precision_double;

size_t product(const Sizes &sizes) {
  return std::reduce(sizes.begin(), sizes.end(), size_t{1}, std::multiplies());
}

struct Transform {
  // The fastest axis is first.
  Sizes lengths;
  size_t batch = 1;
  bool real = false;

  Sizes spectrum() const {
    Sizes sizes = lengths;
    if (real)
      sizes[0] = sizes[0] / 2 + 1;
    return sizes;
  }

  // Element `index` of the output.
  template <class T> c64 sum(const std::vector<T> &input, size_t index) const {
    Sizes sizes = spectrum();
    size_t points = product(lengths), bins = product(sizes);
    c64 total;
    for (size_t point = 0; point < points; ++point) {
      double turns = 0;
      for (size_t axis = 0, j = point, k = index; axis < sizes.size(); ++axis) {
        turns += double(j % lengths[axis] * (k % sizes[axis])) / lengths[axis];
        j /= lengths[axis];
        k /= sizes[axis];
      }
      size_t at = index / bins * points + point;
      c64 value = real ? c64(input[at]) : c64(input[2 * at], input[2 * at + 1]);
      total += value * std::polar(1.0, -2 * std::numbers::pi * turns);
    }
    return total;
  }

  rocfft_plan plan(rocfft_precision precision) const {
    rocfft_plan plan;
    OK(rocfft_plan_create(&plan, rocfft_placement_notinplace,
                          real ? rocfft_transform_type_real_forward
                               : rocfft_transform_type_complex_forward,
                          precision, lengths.size(), lengths.data(), batch,
                          nullptr));
    return plan;
  }
};

// A case that checks up to 256 elements of the output.
template <class T> auto fft(Transform transform) {
  return [=] {
    size_t parts = transform.real ? 1 : 2;
    size_t len = transform.batch * product(transform.spectrum());
    auto input =
        values<T>(parts * transform.batch * product(transform.lengths));
    Buffer<T> from(input), to(2 * len);
    void *in = from.data, *out = to.data;
    OK(rocfft_setup());
    OK(rocfft_execute(transform.plan(precision<T>), &in, &out, nullptr));

    auto output = to.download();
    std::vector<c64> got, expected;
    for (size_t i = 0; i < std::min<size_t>(len, 256); ++i) {
      got.emplace_back(output[2 * i], output[2 * i + 1]);
      expected.push_back(transform.sum(input, i));
    }
    expect(got, expected, sizeof(T) == 2 ? 5e-2 : 1e-3);
  };
}

int main(int argc, char **argv) {
  return run(
      argc, argv,
      {
          {"box_f16", fft<f16>({{4, 2, 2}})},
          {"box_f64", fft<double>({{4, 2, 4}, 2})},
          {"cube_f32", fft<float>({{2, 2, 2}})},
          {"cube_f64", fft<double>({{2, 2, 2}})},
          {"odd_cube_f16", fft<f16>({{3, 3, 3}})},
          {"prime_f32", fft<float>({{19}})},
          {"long_f32", fft<float>({{10000}})},
          {"long_f64", fft<double>({{10000}})},
          {"real_box_f32", fft<float>({.lengths = {4, 2, 2}, .real = true})},
          {"real_plane_f64", fft<double>({.lengths = {6, 5}, .real = true})},
          {"real_rows_f32",
           fft<float>({.lengths = {9}, .batch = 2, .real = true})},
          {"long_prime_f64", fft<double>({{4099}})},
          {"real_wide_f64", fft<double>({.lengths = {108, 108}, .real = true})},
          {"real_square_f64", fft<double>({.lengths = {64, 64}, .real = true})},
      });
}
