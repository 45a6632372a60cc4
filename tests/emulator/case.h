// What the programs in this folder share. Each calls ROCm directly, with no
// Rust, to show a fault of the emulator that a line of a skips.txt cites.
// `cargo xtask emulator-faults` builds and runs them.
#pragma once

#include <hip/hip_runtime_api.h>
#include <unistd.h>

#include <complex>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <type_traits>
#include <vector>

using c32 = std::complex<float>;
using c64 = std::complex<double>;

// Every ROCm library's status is 0 for success.
#define OK(call) ok(static_cast<int>(call), #call)
inline void ok(int status, const char *call) {
  if (status != 0) {
    std::printf("wrong: status %d from %s\n", status, call);
    std::exit(1);
  }
}

// A device copy of a vector. It lives until the process ends.
template <class T> struct Buffer {
  T *data = nullptr;
  size_t len;

  explicit Buffer(const std::vector<T> &host) : len(host.size()) {
    OK(hipMalloc(&data, len * sizeof(T)));
    OK(hipMemcpy(data, host.data(), len * sizeof(T), hipMemcpyHostToDevice));
  }
  explicit Buffer(size_t zeros) : Buffer(std::vector<T>(zeros)) {}

  std::vector<T> download() const {
    std::vector<T> host(len);
    OK(hipDeviceSynchronize());
    OK(hipMemcpy(host.data(), data, len * sizeof(T), hipMemcpyDeviceToHost));
    return host;
  }
};

// The next values of one fixed sequence: multiples of 1/8 from -1 to 1, which
// every floating type holds exactly.
template <class T> std::vector<T> values(size_t len) {
  static std::minstd_rand engine;
  auto next = [] { return (static_cast<int>(engine() % 17) - 8) / 8.0f; };
  std::vector<T> out(len);
  for (T &value : out) {
    if constexpr (std::is_same_v<T, c32> || std::is_same_v<T, c64>)
      value = T{next(), next()};
    else
      value = T(next());
  }
  return out;
}

template <class T> c64 widen(T value) { return static_cast<double>(value); }
template <class T> c64 widen(std::complex<T> value) { return c64(value); }

// Ends the program unless each value is within `tolerance` times the larger of
// 1 and its expected size.
template <class A, class B>
void expect(const std::vector<A> &got, const std::vector<B> &expected,
            double tolerance = 1e-3) {
  for (size_t i = 0; i < expected.size(); ++i) {
    c64 a = widen(got.at(i)), b = widen(expected[i]);
    if (a != b && !(abs(a - b) <= tolerance * std::max(1.0, abs(b)))) {
      std::printf("wrong: element %zu is (%g, %g), not (%g, %g)\n", i, a.real(),
                  a.imag(), b.real(), b.imag());
      std::exit(1);
    }
  }
}

// Runs the case that the argument names, and kills it after a minute. With no
// argument it lists the cases, and with `--gpu` it names the architecture.
inline int run(int argc, char **argv,
               const std::map<std::string, std::function<void()>> &cases) {
  if (argc == 2 && std::string(argv[1]) == "--gpu") {
    hipDeviceProp_t properties;
    OK(hipGetDeviceProperties(&properties, 0));
    std::puts(properties.gcnArchName);
    return 0;
  }
  if (argc != 2 || cases.count(argv[1]) == 0) {
    for (const auto &entry : cases)
      std::puts(entry.first.c_str());
    return argc == 1 ? 0 : 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  OK(hipSetDevice(0));
  std::puts("started");
  alarm(60);
  cases.at(argv[1])();
  std::puts("right");
  return 0;
}
