// Converts the floats on standard input with HIP's host functions, and writes
// the codes to standard output. BITS picks the header, since the FP4 and FP6
// headers cannot share a source file.
//
// Arguments: the interpretation's enumerator, and a mode: for FP8, whether to
// saturate; for FP6 and FP4, whether to pack.

#include <cstdio>
#include <cstdlib>

#if BITS == 8
#include <hip/hip_fp8.h>
#elif BITS == 6
#include <hip/hip_ext_ocp.h>
#include <hip/hip_fp6.h>
#else
#include <hip/hip_fp4.h>
#endif

static void convert(const float (&values)[32], int format, bool mode) {
#if BITS == 8
  for (float value : values)
    std::putchar(__hip_cvt_float_to_fp8(value,
                                        mode ? __HIP_SATFINITE : __HIP_NOSAT,
                                        __hip_fp8_interpretation_t(format)));
#elif BITS == 6
  const auto type = __hip_fp6_interpretation_t(format);
  if (mode) {
    __amd_floatx32_storage_t in;
    for (int i = 0; i < 32; i++)
      in[i] = values[i];
    const auto packed = __amd_cvt_floatx32_to_fp6x32_scale(
        in, type == __HIP_E2M3 ? __AMD_OCP_E2M3 : __AMD_OCP_E3M2, 0);
    std::fwrite(&packed, 1, 24, stdout);
  } else {
    for (float value : values)
      std::putchar(__hip_cvt_float_to_fp6(value, type, hipRoundNearest));
  }
#else
  const auto type = __hip_fp4_interpretation_t(format);
  if (mode) {
    for (int i = 0; i < 32; i += 2)
      std::putchar(__hip_cvt_float2_to_fp4x2(float2(values[i], values[i + 1]),
                                             type, hipRoundNearest));
  } else {
    for (float value : values)
      std::putchar(__hip_cvt_float_to_fp4(value, type, hipRoundNearest));
  }
#endif
}

int main(int argc, char **argv) {
  if (argc != 3)
    return EXIT_FAILURE;
  const int format = std::atoi(argv[1]);
  const bool mode = std::atoi(argv[2]) != 0;
  float values[32];
  while (std::fread(values, sizeof values, 1, stdin) == 1)
    convert(values, format, mode);
}
