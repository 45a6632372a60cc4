//! `f32` inputs through the scalar conversion, every slice path and the oracle.
//!
//! Only an optimised build vectorises, so run these with `--release` too.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering};

use lowp::{Element, Error, Fp8, Path};

use crate::support::{Oracle, on_every_path, random};

/// One conversion, in its three forms.
struct Conversion<E> {
    scalar: fn(f32) -> E,
    slice: fn(&[f32], &mut [E]) -> Result<(), Error>,
    saturate: bool,
}

impl<E: Element> Conversion<E> {
    /// Checks that the scalar form and each path give `expected`.
    fn check(&self, inputs: &[f32], expected: &[u8]) {
        // Hidden from the optimiser, so that this loop stays scalar.
        let scalar = black_box(self.scalar);
        let mut out: Vec<E> = inputs.iter().map(|&input| scalar(input)).collect();
        Self::compare("scalar", inputs, &out, expected);
        on_every_path(|path| {
            out.fill(E::from_bits(!expected[0]));
            (self.slice)(inputs, &mut out).unwrap();
            Self::compare(path, inputs, &out, expected);
        });
    }

    fn compare(path: &str, inputs: &[f32], out: &[E], expected: &[u8]) {
        let differences = || {
            out.iter()
                .zip(expected)
                .map(|(out, code)| out.to_bits() ^ code)
        };
        if differences().fold(0, |all, difference| all | difference) != 0 {
            let i = differences()
                .position(|difference| difference != 0)
                .unwrap();
            let (name, input) = (E::FORMAT.name(), inputs[i].to_bits());
            panic!(
                "{name}, {path}: {input:#010x} gave {:#x}, not {:#x}",
                out[i].to_bits(),
                expected[i]
            );
        }
    }

    /// Checks the inputs with these high and low halves.
    ///
    /// Every value and every tie has a low half of zero, so the oracle is asked only about the low
    /// halves 0 and 1: the others round as 1 does.
    fn check_halves(&self, highs: &[u32], lows: &[u32]) {
        assert_eq!(lows[0], 0);
        let oracle = Oracle::new::<E>();
        let round = |bits| oracle.round(f32::from_bits(bits).into(), self.saturate);
        let (mut inputs, mut expected) = (Vec::new(), Vec::new());
        for high in highs {
            inputs.extend(lows.iter().map(|low| f32::from_bits(high << 16 | low)));
            expected.push(round(high << 16));
            expected.resize(inputs.len(), round(high << 16 | 1));
        }
        self.check(&inputs, &expected);
    }
}

fn check_all_conversions(highs: &[u32], lows: &[u32]) {
    fn saturating<E: Element>(highs: &[u32], lows: &[u32]) {
        Conversion {
            scalar: E::from_f32,
            slice: lowp::convert,
            saturate: true,
        }
        .check_halves(highs, lows);
    }
    fn unsaturated<E: Fp8>(highs: &[u32], lows: &[u32]) {
        Conversion {
            scalar: E::from_f32_unsaturated,
            slice: lowp::convert_unsaturated,
            saturate: false,
        }
        .check_halves(highs, lows);
    }
    for_each!(element, saturating(highs, lows));
    for_each!(fp8, unsaturated(highs, lows));
}

#[test]
fn sampled() {
    let exponents = [0, 1, 254, 255].into_iter().chain(105..145);
    let highs =
        exponents.flat_map(|e| (0..128).flat_map(move |m| [0, 0x8000].map(|s| s | e << 7 | m)));
    let highs: Vec<_> = highs
        .chain(random().take(2000).map(|bits| bits >> 16))
        .collect();
    check_all_conversions(&highs, &[0, 1, 0x8000, 0xFFFF]);
}

#[test]
#[ignore = "takes minutes, and needs --release"]
fn every_f32() {
    let lows: Vec<u32> = (0..1 << 16).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some(&high) = lows.get(next.fetch_add(1, Ordering::Relaxed)) {
            check_all_conversions(&[high], &lows);
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    let paths: Vec<_> = Path::available().map(Path::name).collect();
    println!(
        "all 2^32 inputs agree: oracle, scalar, {}",
        paths.join(", ")
    );
}
