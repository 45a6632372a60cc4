// Fills by rocRAND, against their distributions.
#include "case.h"

#include <rocrand/rocrand.h>

#include <algorithm>
#include <cmath>
#include <numeric>

constexpr size_t count = 4099;

// A seeded generator on a stream of its own.
rocrand_generator seeded(rocrand_rng_type engine) {
  hipStream_t stream;
  rocrand_generator generator;
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  OK(rocrand_create_generator(&generator, engine));
  OK(rocrand_set_stream(generator, stream));
  OK(rocrand_initialize_generator(generator));
  return generator;
}

// Checks that the samples are spread evenly from 0 to `top`.
template <class T> void expect_even(std::vector<T> samples, double top = 1) {
  std::ranges::sort(samples);
  std::vector<double> got, expected;
  for (T sample : samples) {
    expected.push_back(double(got.size()) / samples.size());
    got.push_back(sample / top);
  }
  expect(got, expected, 0.05);
}

template <class T>
std::vector<T> draw(rocrand_generator generator,
                    rocrand_status (*fill)(rocrand_generator, T *, size_t)) {
  Buffer<T> out(count);
  OK(fill(generator, out.data, count));
  return out.download();
}

auto doubles(rocrand_rng_type engine) {
  return [=] {
    expect_even(draw(seeded(engine), rocrand_generate_uniform_double));
  };
}

void wide_bits() {
  expect_even(draw(seeded(ROCRAND_RNG_QUASI_SCRAMBLED_SOBOL64),
                   rocrand_generate_long_long),
              0x1p64);
}

// An offset only leaves out the first values.
void threefry4x32_offset() {
  auto all = draw(seeded(ROCRAND_RNG_PSEUDO_THREEFRY4_32_20), rocrand_generate);
  rocrand_generator generator = seeded(ROCRAND_RNG_PSEUDO_THREEFRY4_32_20);
  OK(rocrand_set_offset(generator, 13));
  expect(draw(generator, rocrand_generate),
         std::vector(all.begin() + 13, all.end()), 0);
}

// A fill that ends before the first aligned vector writes all of its range.
void threefry4x64_unaligned() {
  alarm(600);
  size_t start = 10, len = 2;
  Buffer<double> out(std::vector(start + len + 40, -1.0));
  OK(rocrand_generate_log_normal_double(
      seeded(ROCRAND_RNG_PSEUDO_THREEFRY4_64_20), out.data + start, len, 0, 1));
  std::vector<int> written, expected(out.len);
  for (double value : out.download())
    written.push_back(value != -1);
  std::fill_n(expected.begin() + start, len, 1);
  expect(written, expected, 0);
}

auto normal_halves(rocrand_rng_type engine) {
  return [=] {
    // Seeding XORWOW or LFSR113 takes minutes.
    alarm(600);
    double mean = 0.5, deviation = 0.75;
    Buffer<half> out(count);
    OK(rocrand_generate_normal_half(seeded(engine), out.data, count, mean,
                                    deviation));
    std::vector<double> probabilities;
    for (float value : out.download())
      probabilities.push_back(
          std::erfc((mean - value) / deviation / std::sqrt(2)) / 2);
    expect_even(probabilities);
  };
}

// rocRAND builds the table for a small mean in a host callback. For a large one
// it rounds normal doubles.
auto poisson(rocrand_rng_type engine, double mean) {
  return [=] {
    Buffer<unsigned> out(count);
    OK(rocrand_generate_poisson(seeded(engine), out.data, count, mean));
    auto counts = out.download();
    double sum = std::reduce(counts.begin(), counts.end(), 0.0);
    expect(std::vector{sum / count}, std::vector{mean}, 0.01);
  };
}

// This case is only slow.
void mt19937() {
  rocrand_generator generator = seeded(ROCRAND_RNG_PSEUDO_MT19937);
  expect_even(draw(generator, rocrand_generate_uniform));
}

int main(int argc, char **argv) {
  return run(
      argc, argv,
      {
          {"lfsr113_f16", normal_halves(ROCRAND_RNG_PSEUDO_LFSR113)},
          {"mrg32k3a_f16", normal_halves(ROCRAND_RNG_PSEUDO_MRG32K3A)},
          {"mtgp32_f16", normal_halves(ROCRAND_RNG_PSEUDO_MTGP32)},
          {"philox_f16", normal_halves(ROCRAND_RNG_PSEUDO_PHILOX4_32_10)},
          {"threefry2x32_f16",
           normal_halves(ROCRAND_RNG_PSEUDO_THREEFRY2_32_20)},
          {"xorwow_f16", normal_halves(ROCRAND_RNG_PSEUDO_XORWOW)},
          {"philox_f64", doubles(ROCRAND_RNG_PSEUDO_PHILOX4_32_10)},
          {"sobol32_f64", doubles(ROCRAND_RNG_QUASI_SOBOL32)},
          {"scrambled_sobol64_bits", wide_bits},
          {"threefry4x32_offset", threefry4x32_offset},
          {"threefry4x64_unaligned", threefry4x64_unaligned},
          {"poisson", poisson(ROCRAND_RNG_QUASI_SOBOL32, 37.5)},
          {"poisson_large", poisson(ROCRAND_RNG_PSEUDO_PHILOX4_32_10, 6000)},
          {"mt19937", mt19937},
      });
}
