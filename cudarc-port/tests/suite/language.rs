//! CUDA's headers. On NVIDIA they are the real ones, which shows that these tests are right.

use half::{bf16, f16};
use lowp::{F8E4M3, F8E5M2};
use testkit::Outcome;

use crate::{assert_fails, kernel, run};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        bfloat16_rounds_once,
        atomics_on_16_bits,
        fp8_decodes,
        fp8_encodes,
        integers,
        vectors_have_only_the_programs_operators,
        rounded_operations_do_not_fuse,
        standard_headers_exist
    ]
}

fn bfloat16_rounds_once() -> Outcome {
    let (tie, tiny) = (1.0 + 0.5f64.powi(8), 0.5f64.powi(40));
    let values = [
        tie,
        tie + tiny,
        -tie - tiny,
        tie + 0.5f64.powi(7),
        1e39,
        1e-60,
    ];
    let ptx = kernel(
        "#include <cuda_bf16.h>",
        "double",
        "data[t] = __bfloat16_as_ushort(__double2bfloat16(data[t]));",
    )?;
    // SAFETY: each thread updates its element.
    let codes = unsafe { run(ptx, 6, &values) }?;
    assert_eq!(
        codes,
        [0x3f80, 0x3f81, 0xbf81, 0x3f82, 0x7f80, 0].map(f64::from)
    );
    Ok(())
}

fn atomics_on_16_bits() -> Outcome {
    let body = "atomicAdd((__half *)data + t % 2, __half(1.0f + t % 2));
        atomicAdd((__nv_bfloat16 *)data + 3, __nv_bfloat16(3.0f));";
    let ptx = kernel(
        "#include <cuda_fp16.h>\n#include <cuda_bf16.h>",
        "unsigned short",
        body,
    )?;
    let expected = [
        f16::from_f32(4.0).to_bits(),
        f16::from_f32(8.0).to_bits(),
        77,
        bf16::from_f32(24.0).to_bits(),
    ];
    // SAFETY: the kernel uses 4 elements.
    assert_eq!(unsafe { run(ptx, 8, &[0u16, 0, 77, 0]) }?, expected);
    Ok(())
}

fn fp8_decodes() -> Outcome {
    let body = "__nv_fp8_e4m3 a; __nv_fp8_e5m2 b; a.__x = b.__x = t; data[2 * t] = float(a); data[2 * t + 1] = float(b);";
    // SAFETY: each thread writes its 2 elements.
    let found = unsafe {
        run(
            kernel("#include <cuda_fp8.h>", "float", body)?,
            256,
            &[0f32; 512],
        )
    }?;
    let expected = (0..=255).flat_map(|code| {
        [
            F8E4M3::from_bits(code).to_f32(),
            F8E5M2::from_bits(code).to_f32(),
        ]
    });
    for (index, (found, expected)) in found.into_iter().zip(expected).enumerate() {
        let same = found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan());
        assert!(same, "code {:#x}: {found}, not {expected}", index / 2);
    }
    Ok(())
}

/// Each finite value, the tie above it, and the floats beside that tie, with the codes they get.
fn around(decode: fn(u8) -> f32, largest: u8) -> Vec<(f32, u8)> {
    let cases = (0..largest).flat_map(|code| {
        let tie = f32::midpoint(decode(code), decode(code + 1));
        [
            (decode(code), code),
            (tie.next_down(), code),
            (tie, code + code % 2),
            (-tie.next_up(), (code + 1) | 0x80),
        ]
    });
    cases
        .chain([
            (1e9, largest),
            (f32::NEG_INFINITY, largest | 0x80),
            (f32::NAN, 0x7f),
        ])
        .collect()
}

fn fp8_encodes() -> Outcome {
    let formats = [
        (
            "e4m3",
            around(|code| F8E4M3::from_bits(code).to_f32(), 0x7e),
        ),
        (
            "e5m2",
            around(|code| F8E5M2::from_bits(code).to_f32(), 0x7b),
        ),
    ];
    for (name, cases) in formats {
        let ptx = kernel(
            "#include <cuda_fp8.h>",
            "float",
            &format!("data[t] = __nv_fp8_{name}(data[t]).__x;"),
        )?;
        let values: Vec<_> = cases.iter().map(|case| case.0).collect();
        // SAFETY: each thread updates its element.
        let codes = unsafe { run(ptx, cases.len() as u32, &values) }?;
        for (found, (value, code)) in codes.into_iter().zip(cases) {
            assert_eq!(found, f32::from(code), "{name} of {value}");
        }
    }
    Ok(())
}

fn integers() -> Outcome {
    let body = "data[0] = sizeof(int8_t) + sizeof(uint16_t) * 10 + sizeof(int32_t) * 100 + sizeof(uint64_t) * 1000;
        data[1] = __dp4a(data[1], 0x01020304, 5);";
    // SAFETY: the kernel uses 2 elements.
    let found = unsafe {
        run(
            kernel("#include <stdint.h>", "int", body)?,
            1,
            &[0, 0x01ff_0002],
        )
    }?;
    assert_eq!(found, [8421, 12]);
    // NVRTC has none of them at first, so programs bring their own.
    kernel(
        "typedef long long int64_t;\ntypedef unsigned uint32_t;\n#define INFINITY 1e30f",
        "int64_t",
        "",
    )
    .map(drop)
}

fn vectors_have_only_the_programs_operators() -> Outcome {
    let product = "{ return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }";
    let assigned = "__device__ void operator*=(float2 &a, const float2 &b) { a = a * b; }";
    let body = "float2 *z = (float2 *)data; z[2] = z[0] * z[1]; z[0] *= z[1];";
    for declaration in [
        "template <class T> __device__ T operator*(T a, T b)",
        "__device__ float2 operator*(const float2 &a, const float2 &b)",
    ] {
        let ptx = kernel(&[declaration, product, assigned].concat(), "float", body)?;
        // SAFETY: the kernel uses 6 elements.
        let found = unsafe { run(ptx, 1, &[1f32, 2.0, 3.0, 4.0, 0.0, 0.0]) }?;
        assert_eq!(found, [-5.0, 10.0, 3.0, 4.0, -5.0, 10.0], "{declaration}");
    }
    for body in [
        "*data = *data + *data;",
        "*data *= 2;",
        "t = data[0] == data[1];",
    ] {
        let source = format!("__device__ void f(int4 *data, int t) {{ {body} }}");
        assert_fails(cudarc::nvrtc::compile_ptx(source), &["COMPILATION", "int4"]);
    }
    Ok(())
}

fn rounded_operations_do_not_fuse() -> Outcome {
    let body = "float x = data[0], y = data[1], z = data[2];
        data[0] = __fadd_rn(__fmul_rn(x, x), y);
        data[1] = __fsub_rn(x * x, -y);
        data[2] = __fsqrt_rn(z);
        data[3] = __fdiv_rn(x, z);
        data[4] = __frcp_rn(z);";
    // The square is 1 + 2⁻¹¹ + 2⁻²⁴, whose last term is lost unless the sum is fused.
    let (x, y, z) = (1.0 + 0.5f32.powi(12), -1.0 - 0.5f32.powi(11), 7.0);
    // SAFETY: the kernel uses 5 elements.
    let found = unsafe { run(kernel("", "float", body)?, 1, &[x, y, z, 0.0, 0.0]) }?;
    assert_eq!(found, [0.0, 0.0, z.sqrt(), x / z, 1.0 / z]);
    Ok(())
}

fn standard_headers_exist() -> Outcome {
    let head = [
        "cstdint",
        "cmath",
        "float.h",
        "cuda/std/limits",
        "cuda_runtime.h",
        "assert.h",
        "cooperative_groups.h",
    ]
    .map(|name| format!("#include <{name}>\n"));
    let body = "using cuda::std::numeric_limits;
        cooperative_groups::this_thread_block().sync();
        data[0] = numeric_limits<std::int16_t>::lowest();
        data[1] = numeric_limits<uint32_t>::max();
        data[2] = numeric_limits<float>::lowest();
        data[3] = M_2_SQRTPI;
        data[4] = -INFINITY;
        static_assert(numeric_limits<bool>::is_integer && !numeric_limits<bool>::min());";
    let expected = [
        -32768.0,
        u32::MAX.into(),
        f32::MIN.into(),
        std::f64::consts::FRAC_2_SQRT_PI,
        f64::NEG_INFINITY,
    ];
    assert_eq!(
        // SAFETY: the kernel writes 5 elements.
        unsafe { run(kernel(&head.concat(), "double", body)?, 1, &[0.0; 5]) }?,
        expected
    );
    Ok(())
}
