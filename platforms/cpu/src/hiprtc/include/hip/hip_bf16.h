// bfloat16, whose functions are in halves.h.
#pragma once
#pragma GCC system_header

using __hip_bfloat16 = hip_cpu::Float16<7>;
using __hip_bfloat16_raw = hip_cpu::Raw16<7>;
using __hip_bfloat162 = hip_cpu::Pair<__hip_bfloat16>;
HIP_CPU_HALF_CONVERSIONS(bfloat16, __hip_bfloat16)
