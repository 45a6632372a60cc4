//! One core's speed over 16 Mi elements, as a share of a loop that only reads four bytes and writes
//! one. The cases are interleaved, and each keeps its best time.
//!
//! `cargo bench -p rocm-lowp [-- FILTER]`

use std::hint::black_box;
use std::time::{Duration, Instant};

use half::{bf16, f16};
use lowp::{
    Element, F4E2M1, F6E2M3, F6E3M2, F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, MxElement, MxInt8,
    MxVector, Path, ScaleRule, Wide,
};

const LEN: usize = 16 << 20;
const ROUNDS: usize = 15;

struct Case<'a> {
    name: String,
    body: Box<dyn FnMut() + 'a>,
    best: Duration,
}

impl<'a> Case<'a> {
    fn new(name: impl Into<String>, body: impl FnMut() + 'a) -> Self {
        Self {
            name: name.into(),
            body: Box::new(body),
            best: Duration::MAX,
        }
    }

    fn on(path: Path, name: String, mut body: impl FnMut() + 'a) -> Self {
        Self::new(format!("{:8} {name}", path.name()), move || {
            path.force(&mut body)
        })
    }

    fn time(&mut self) {
        let start = Instant::now();
        (self.body)();
        self.best = self.best.min(start.elapsed());
    }
}

#[inline(always)]
fn top_bytes(values: &[f32], out: &mut [u8]) {
    for (byte, value) in out.iter_mut().zip(values) {
        *byte = (value.to_bits() >> 24) as u8;
    }
}

/// The yardstick, compiled for each instruction set. The fastest counts.
fn yardsticks(values: &[f32]) -> Vec<Case<'_>> {
    let case = |name, body: fn(&[f32], &mut [u8])| {
        let mut out = vec![0; LEN];
        Case::new(format!("{name:8} read 4, write 1"), move || {
            body(values, black_box(&mut out))
        })
    };
    let cases = Path::available().map(|path| match path.name() {
        #[cfg(target_arch = "x86_64")]
        name @ "AVX2" => {
            #[target_feature(enable = "avx2")]
            fn avx2(values: &[f32], out: &mut [u8]) {
                top_bytes(values, out);
            }
            // SAFETY: the path is available, so the processor has the feature.
            case(name, |values, out| unsafe { avx2(values, out) })
        }
        #[cfg(target_arch = "x86_64")]
        name @ "AVX-512" => {
            #[target_feature(enable = "avx512f,avx512bw")]
            fn avx512(values: &[f32], out: &mut [u8]) {
                top_bytes(values, out);
            }
            // SAFETY: the path is available, so the processor has the features.
            case(name, |values, out| unsafe { avx512(values, out) })
        }
        name => case(name, top_bytes),
    });
    cases.collect()
}

fn convert<'a, W: Wide, E: Element>(path: Path, from: &str, values: &'a [W]) -> Case<'a> {
    let mut out = vec![E::default(); LEN];
    Case::on(path, format!("{from} to {}", E::FORMAT.name()), move || {
        lowp::convert(values, black_box(&mut out)).unwrap();
    })
}

fn quantize<E: MxElement>(path: Path, rule: ScaleRule, values: &[f32]) -> Case<'_> {
    let mut out = MxVector::<E>::quantize(values);
    Case::on(
        path,
        format!("f32 to MX {}, {rule:?}", E::FORMAT.name()),
        move || {
            black_box(&mut out).requantize(values, rule).unwrap();
        },
    )
}

fn dequantize<E: MxElement>(path: Path, values: &[f32]) -> Case<'static> {
    let (vector, mut out) = (MxVector::<E>::quantize(values), vec![0f32; LEN]);
    Case::on(path, format!("MX {} to f32", E::FORMAT.name()), move || {
        vector.dequantize_into(black_box(&mut out)).unwrap();
    })
}

/// Values of either sign, over 16 binades.
fn inputs() -> Vec<f32> {
    let mut state = 1u64;
    let next = || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        f32::from_bits(((state >> 32) as u32 & 0x87FF_FFFF) + (118 << 23))
    };
    std::iter::repeat_with(next).take(LEN).collect()
}

fn measure() {
    let filter = std::env::args()
        .skip(1)
        .find(|arg| !arg.starts_with('-'))
        .unwrap_or_default();
    let values = &inputs();
    let halves: Vec<_> = values.iter().copied().map(f16::from_f32).collect();
    let brains: Vec<_> = values.iter().copied().map(bf16::from_f32).collect();

    let mut cases = Vec::new();
    for path in Path::available() {
        cases.extend([
            convert::<_, F8E4M3>(path, "f32", values),
            convert::<_, F8E5M2>(path, "f32", values),
            convert::<_, F8E4M3Fnuz>(path, "f32", values),
            convert::<_, F8E5M2Fnuz>(path, "f32", values),
            convert::<_, F8E4M3>(path, "f16", &halves),
            convert::<_, F8E4M3>(path, "bf16", &brains),
            quantize::<F8E4M3>(path, ScaleRule::Ocp, values),
            quantize::<F8E4M3>(path, ScaleRule::RoundUp, values),
            quantize::<F8E5M2>(path, ScaleRule::Ocp, values),
            quantize::<F6E2M3>(path, ScaleRule::Ocp, values),
            quantize::<F6E3M2>(path, ScaleRule::Ocp, values),
            quantize::<F4E2M1>(path, ScaleRule::Ocp, values),
            quantize::<MxInt8>(path, ScaleRule::Ocp, values),
            dequantize::<F8E4M3>(path, values),
            dequantize::<F4E2M1>(path, values),
        ]);
    }
    let mut out = vec![float8::F8E4M3::ZERO; LEN];
    cases.push(Case::new("float8   f32 to F8E4M3", move || {
        for (element, &value) in black_box(&mut out).iter_mut().zip(values) {
            *element = float8::F8E4M3::from_f32(value);
        }
    }));
    cases.retain(|case| case.name.contains(&filter));

    let mut yardsticks = yardsticks(values);
    for _ in 0..ROUNDS {
        yardsticks.iter_mut().chain(&mut cases).for_each(Case::time);
    }
    let yardstick = yardsticks.iter().map(|case| case.best).min().unwrap();
    for Case { name, best, .. } in yardsticks.iter().chain(&cases) {
        let rate = LEN as f64 / best.as_secs_f64() / 1e9;
        let share = 100.0 * yardstick.div_duration_f64(*best);
        println!("{name:36} {rate:6.2} G elements/s {share:5.0}%");
    }
}

fn main() {
    #[cfg(feature = "rayon")]
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build_global()
        .unwrap();
    measure();
}
