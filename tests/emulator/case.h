// What the programs in this folder share. Each of their cases shows one fault
// of the emulator with no Rust, and the lists of expected failures cite it.
// `cargo xtask emulator-faults` builds and runs them.
#pragma once

#include <hip/hip_runtime_api.h>
#include <unistd.h>

#include <complex>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <vector>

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

// Ends the program unless each value is within `tolerance` times the larger of
// 1 and its expected size.
template <class A, class B>
void expect(const std::vector<A> &got, const std::vector<B> &expected,
            double tolerance = 1e-3) {
  for (size_t i = 0; i < expected.size(); ++i) {
    c64 a = c64(got.at(i)), b = c64(expected[i]);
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
