//! The same HIP source means the same on every platform.

use hip::kernel::{Compiler, LaunchConfig, Out};
use hip::{ErrorKind, bf16, f16};
use testkit::{Outcome, Test, assert_error, tests};

use crate::support::{load, load_with, run};

pub(crate) fn tests() -> Vec<Test> {
    tests![
        indices,
        templates_and_namespaces,
        kernels_from_macros,
        structs_and_vectors,
        mathematics,
        powers,
        bit_intrinsics,
        half_types,
        fp8_types,
        globals,
        cpu_only(standard_headers),
    ]
}

fn one_thread() -> LaunchConfig {
    LaunchConfig::new(1, 1)
}

fn indices() -> Outcome {
    let source = r#"#include <hip/hip_runtime.h>
        extern "C" __global__ void test(unsigned *out) {
            unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
            unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
            unsigned i = block * blockDim.x * blockDim.y * blockDim.z + thread;
            out[i] += i + gridDim.z + 1000 * __lane_id();
        }"#;
    let out = run(
        source,
        LaunchConfig::new([2, 3, 2], (5, 2, 3)),
        &[0u32; 360],
    )?;
    assert_eq!(out, Vec::from_iter((0..360).map(|i| i + 2 + i % 30 * 1000)));
    Ok(())
}

fn templates_and_namespaces() -> Outcome {
    let source = r#"namespace outer { namespace inner {
        template <class T, int N> __global__ void __launch_bounds__(N * 64) add(T *x, T by) {
            __shared__ T copy[N * 8];
            copy[threadIdx.x] = *x;
            __syncthreads();
            *x = copy[blockDim.x - 1] + N * by;
        }
        __global__ void plain(int *x, long long by) { *x += by; }
        }}"#;
    let names = [
        "outer::inner::add<int, 1>",
        "&outer::inner::add<double, 2>",
        "outer::inner::plain",
    ];
    let compiler = names.into_iter().fold(Compiler::new(), Compiler::name);
    let (stream, module) = load_with(&compiler, source)?;
    let symbol = "_ZN5outer5inner5plainEPix";
    assert_eq!(module.code().lowered_name(names[2]), Some(symbol));
    let ints = module.function::<(Out<i32>, i32)>(names[0])?;
    let doubles = module.function::<(Out<f64>, f64)>(names[1])?;
    let plain = module.function::<(Out<i32>, i64)>(symbol)?;
    let confused = module.function::<(Out<f64>, Out<f64>)>(names[1]);
    assert_error(confused, ErrorKind::InvalidArgument, &["parameter 2"]);
    let attributes = doubles.untyped().attributes();
    assert_eq!(attributes.max_threads_per_block, 128);
    assert_eq!(attributes.static_shared_memory, 128);

    let (mut i, mut d) = (stream.upload(&[1])?, stream.upload(&[1.0])?);
    // SAFETY: each kernel updates one element.
    unsafe {
        ints.launch(&stream, one_thread(), (&mut i, 10))?;
        plain.launch(&stream, one_thread(), (&mut i, 100))?;
        doubles.launch(&stream, one_thread(), (&mut d, 0.25))?;
    }
    assert_eq!(stream.download(&i)?, [111]);
    assert_eq!(stream.download(&d)?, [1.5]);
    Ok(())
}

fn kernels_from_macros() -> Outcome {
    let source = r##"
        #define SET(name, value) __global__ void set_##name(int *x) { *x = value; }
        // __global__ void commented(int *x) {}
        __device__ const char *text = "__global__ void quoted() { \" }";
        __device__ const char *raw = R"(" __global__ void raw_quoted() { )";
        extern "C" {
        __global__ void declared(int *x);
        SET(brace, '{')
        SET(thousand, 1'000)
        #if 0
        SET(never, 0)
        #endif
        }
        __global__ void mangled() {}"##;
    let (_, module) = load(source)?;
    let mut kernels: Vec<_> = module.code().kernels().collect();
    kernels.sort_unstable();
    assert_eq!(kernels, ["_Z7mangledv", "set_brace", "set_thousand"]);
    module.function::<()>("_Z7mangledv")?;
    Ok(())
}

fn structs_and_vectors() -> Outcome {
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C)]
    struct Line {
        slope: f64,
        offsets: [i32; 2],
    }
    let source = r#"struct Line { double slope; int offsets[2]; };
        extern "C" __global__ void test(char a, Line line, short b, float4 *out, uint4 v) {
            float4 x = *out;
            *out = make_float4(x.w * line.slope, a + line.offsets[1], b, v.x + v.w);
            static_assert(alignof(float4) == 16 && sizeof(float3) == 12 && alignof(int2) == 8);
        }"#;
    let (stream, module) = load(source)?;
    let test = module.function::<(i8, Line, i16, Out<f32>, [u32; 4])>("test")?;
    let mut out = stream.upload(&[0.0, 0.0, 0.0, 3.0])?;
    let line = Line {
        slope: 0.5,
        offsets: [1, 20],
    };
    // SAFETY: the kernel updates four aligned floats.
    unsafe {
        test.launch(
            &stream,
            one_thread(),
            (-2, line, -300, &mut out, [1, 2, 3, 4]),
        )
    }?;
    assert_eq!(stream.download(&out)?, [1.5, 18.0, -300.0, 5.0]);
    Ok(())
}

/// Evaluates each expression on the device, with `x` as its input.
fn evaluate<T: hip::Element>(name: &str, x: T, expressions: &[&str]) -> hip::Result<Vec<T>> {
    let body: String = expressions
        .iter()
        .map(|e| format!("*out++ = {e};\n"))
        .collect();
    let source =
        format!("extern \"C\" __global__ void test({name} *out) {{ {name} x = *out; {body} }}");
    run(&source, one_thread(), &vec![x; expressions.len()])
}

fn assert_close(x: f64, cases: &[(&str, f64)]) -> Outcome {
    let expressions: Vec<_> = cases.iter().map(|case| case.0).collect();
    let actual = evaluate("float", x as f32, &expressions)?;
    for ((expression, expected), actual) in cases.iter().zip(actual) {
        // Both vendors promise 4 units in the last place, or better, for all of these.
        let bound = 4.0 * f64::from(f32::EPSILON) * expected.abs();
        let error = (f64::from(actual) - expected).abs();
        assert!(error <= bound, "{expression} = {actual}, not {expected}");
    }
    Ok(())
}

fn powers() -> Outcome {
    assert_close(0.75, &[("powf(x, 2.5f)", 0.75f64.powf(2.5))])
}

fn mathematics() -> Outcome {
    let x = 0.75f64;
    let angle = x * std::f64::consts::PI;
    let cases = [
        ("sinf(x)", x.sin()),
        ("cos(x)", x.cos()),
        ("tanhf(x)", x.tanh()),
        ("__expf(x)", x.exp()),
        ("log1pf(x)", x.ln_1p()),
        ("exp10f(x)", 10f64.powf(x)),
        ("atan2(double(x), 2.0)", x.atan2(2.0)),
        ("rsqrtf(x)", x.sqrt().recip()),
        ("sinpif(x)", angle.sin()),
        ("cospif(x)", angle.cos()),
        ("fmaf(x, x, 1.0f)", x * x + 1.0),
        ("max(x, 0.5f) + min(3, 2) + abs(-x)", 3.5),
        ("__saturatef(x * 2)", 1.0),
        ("isnan(logf(-x)) + isinf(x) + signbit(-x)", 2.0),
        ("__float2int_rn(x * 6)", 4.0),
        ("sizeof(sqrt(x))", 4.0),
    ];
    assert_close(x, &cases)
}

fn bit_intrinsics() -> Outcome {
    let x = 0x0012_3450u32;
    let (expressions, expected): (Vec<_>, Vec<_>) = [
        ("__popc(x)", x.count_ones()),
        ("__clz(x)", x.leading_zeros()),
        ("__clz(x & 1)", 32),
        ("__clzll(x)", u64::from(x).leading_zeros()),
        ("__ffs(x)", x.trailing_zeros() + 1),
        ("__brev(x)", x.reverse_bits()),
        ("__umulhi(x, x)", (u64::from(x).pow(2) >> 32) as u32),
        ("__byte_perm(x, 0xaau, 0x0124)", 0x5034_12aa),
        ("__funnelshift_l(x, x, 12)", x.rotate_left(12)),
        ("__float_as_uint(x)", (x as f32).to_bits()),
    ]
    .into_iter()
    .unzip();
    assert_eq!(evaluate("unsigned", x, &expressions)?, expected);
    Ok(())
}

fn half_types() -> Outcome {
    let source = r#"#include <hip/hip_fp16.h>
        #include <hip/hip_bf16.h>
        extern "C" __global__ void test(float *all) {
            float *row = all + 5 * threadIdx.x, x = row[0];
            __half h = __float2half(x);
            __hip_bfloat16 b = __float2bfloat16(x);
            row[0] = __half2float(h);
            row[1] = __bfloat162float(b);
            row[2] = float(h * __half(3.0f));
            row[3] = float(__hadd(b, __hip_bfloat16(1.0f)));
            row[4] = __high2float(__hmul2(__floats2half2_rn(0, x), __half2half2(h)));
        }"#;
    let edges = [0.0, -0.0, 6e-8, 2.9e-8, 65519.0, 65520.0, -1e30, 2049.0];
    let sweep = (0..120).map(|i| (-1.37f32).powi(i - 70));
    let inputs: Vec<f32> = edges.into_iter().chain(sweep).collect();
    let rows: Vec<_> = inputs.iter().map(|&x| [x; 5]).collect();
    let rows = run(source, LaunchConfig::new(1, 128), &rows)?;
    let (half, brain) = (
        |x| f16::from_f32(x).to_f32(),
        |x| bf16::from_f32(x).to_f32(),
    );
    for (x, row) in inputs.into_iter().zip(rows) {
        let (h, b) = (half(x), brain(x));
        let expected = [h, b, half(h * 3.0), brain(b + 1.0), half(h * h)];
        assert_eq!(row.map(f32::to_bits), expected.map(f32::to_bits), "{x}");
    }
    Ok(())
}

fn fp8_types() -> Outcome {
    let source = r#"#include <hip/hip_fp8.h>
        extern "C" __global__ void test(float *all) {
            float *row = all + 2 * threadIdx.x;
        #ifdef __gfx942__
            row[0] = float(__hip_fp8_e4m3_fnuz(row[0]));
            row[1] = float(__hip_fp8_e5m2_fnuz(row[1]));
        #else
            row[0] = float(__hip_fp8_e4m3(row[0]));
            row[1] = float(__hip_fp8_e5m2(row[1]));
        #endif
        }"#;
    let fnuz = hip::Device::best()?.properties().arch == "gfx942";
    let inputs = [0.0, 1.0625, 1.1875, -27.0, 1e9].map(|x| [x; 2]);
    let largest = [if fnuz { 240.0f32 } else { 448.0 }, 57344.0];
    let expected = [[0.0; 2], [1.0; 2], [1.25; 2], [-28.0; 2], largest];
    assert_eq!(run(source, LaunchConfig::new(1, 5), &inputs)?, expected);
    Ok(())
}

fn globals() -> Outcome {
    let source = r#"__constant__ int weights[3];
        namespace counts { __device__ int total = 5; }
        extern "C" __global__ void test() { counts::total += weights[0] * weights[2]; }"#;
    let compiler = Compiler::new().name("&counts::total");
    let (stream, module) = load_with(&compiler, source)?;
    let (other, twin) = load_with(&compiler, source)?;
    let mut weights = module.global::<i32>("weights")?;
    let total = module.global::<i32>("&counts::total")?;
    let test = module.function::<()>("test")?;
    let missing = module.global::<i32>("absent").map(drop);
    assert!(missing.unwrap_err().message().contains("\"absent\""));
    let ragged = module.global::<u64>("weights");
    assert_error(ragged, ErrorKind::InvalidArgument, &["12 bytes", "u64"]);
    drop(module);

    // SAFETY: the kernel takes any weights, and nothing else names them.
    unsafe {
        weights.upload(&stream, &[2, 3, 4])?;
        test.launch(&stream, one_thread(), ())?;
        other.fill(weights.as_slice_mut(&other)?, 10)?;
        test.launch(&stream, one_thread(), ())?;
    }
    drop((test, weights));
    assert_eq!(total.download(&other)?, [113]);
    assert_eq!(twin.global::<i32>("&counts::total")?.download(&other)?, [5]);
    Ok(())
}

fn standard_headers() -> Outcome {
    let headers = "assert.h cassert cfloat cmath cstddef cstdint cstdio cstdlib cstring limits \
        math.h stdio.h stdlib.h algorithm type_traits hip/hip_bf16.h";
    let includes = headers
        .split(' ')
        .map(|name| format!("#include <{name}>\n"));
    let source = includes.collect::<String>()
        + r#"extern "C" __global__ void test(float *x) {
            assert(isfinite(*x) && !isnan(*x) && !std::isinf(*x) && *x < INFINITY);
            *x = std::sqrt(*x) + sqrt(*x) + __expf(0) + abs(-2) + std::max(1, 2) + max(*x, 0.f);
            *x = __hip_bfloat16(*x) + __hip_bfloat16(__half(1));
        }"#;
    assert_eq!(run(&source, one_thread(), &[9.0f32])?, [21.0]);
    Ok(())
}
