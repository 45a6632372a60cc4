//! The device functions of `exact.txt` give the bits that they give on NVIDIA.

use std::fmt::Write;

use cuda_dialect::headers::expand;
use cudarc::nvrtc::compile_ptx;
use testkit::{Outcome, Test};

use crate::run;

const THREADS: usize = 512;
/// The words that a thread's results come after.
const OPERANDS: usize = 15;

pub(crate) fn tests() -> Vec<Test> {
    let mut tests = Vec::new();
    for paragraph in include_str!("exact.txt").split("\n\n").skip(1) {
        let (head, patterns) = paragraph.split_once('\n').unwrap();
        let (name, digests) = head.split_once(' ').unwrap();
        for (digest, short) in digests.split(' ').zip(["half", "bfloat16"]) {
            let name = format!("exact::{}", name.replace("short", short));
            let file = name.replace("::", "-");
            tests.push(Test::new(name, move || {
                check(&file, patterns, short, digest)
            }));
        }
    }
    tests
}

/// SplitMix64's mixer.
fn mix(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// A float's code, in which each field is often at an end or in the middle of its range.
fn float(seed: u64, size: u32, mantissa: u32) -> u64 {
    let pick = |salt, choices: &[u64]| choices[mix(seed ^ salt) as usize % choices.len()];
    let (any, top, ones) = (
        mix(!seed),
        (1 << (size - mantissa - 1)) - 1,
        (1 << mantissa) - 1,
    );
    let near_one = |spread| top / 2 + any % spread - 3;
    let exponent = pick(
        1 << 62,
        &[
            0,
            1,
            top - 1,
            top,
            any,
            near_one(6),
            near_one(8),
            near_one(70),
        ],
    );
    let fraction = pick(
        1 << 63,
        &[0, 0, 1, ones, any << (mantissa - 4), any >> 7, any >> 9],
    );
    (any >> 63) << (size - 1) | (exponent & top) << mantissa | fraction & ones
}

/// An operand of a kind that `exact.hip` names.
fn operand(kind: usize, seed: u64) -> u64 {
    let byte = |at: u64| {
        [0, 0, 1, 0x7f, 0x80, 0xff, 0xff, mix(seed + at) >> 56][mix(seed ^ at << 40) as usize % 8]
    };
    let pair = |mantissa| float(seed, 16, mantissa) | float(mix(seed), 16, mantissa) << 16;
    match kind {
        0 if mix(seed).is_multiple_of(3) => mix(!seed) >> (mix(seed) >> 58),
        0 => (0..8).fold(0, |word, at| word << 8 | byte(at)),
        1 => float(seed, 32, 23),
        2 => float(seed, 64, 52),
        3 => pair(10),
        _ => pair(7),
    }
}

fn check(name: &str, patterns: &str, short: &str, digest: &str) -> Outcome {
    let (kind, prefix) = if short == "half" {
        (3, "__")
    } else {
        (4, "__nv_")
    };
    let patterns = patterns.replace("__half(", "SHORT(").replace("half", short);
    let expressions = expand(&patterns);
    let words = OPERANDS + expressions.len();
    let results = String::from_iter(
        expressions
            .iter()
            .map(|it| format!("*out = word({it}); out++;")),
    );
    let ptx = compile_ptx(format!(
        "#define SHORT {prefix}{short}\n#define SHORT_PAIR {prefix}{short}2\n#define SHORT_KIND {kind}\n\
         #define WORDS {words}\n#define RESULTS {results}\n{}",
        include_str!("exact.hip")
    ))?;
    let operands = (0..THREADS * words).map(|at| {
        let (thread, at) = (at / words, at % words);
        operand(at / 3, mix((thread * OPERANDS + at) as u64))
    });
    // SAFETY: each thread keeps to its own words, and reads the first thread's operands.
    let data = unsafe { run(ptx, THREADS as u32, &Vec::from_iter(operands)) }?;

    let (mut found, mut listing) = (0, String::new());
    for (at, expression) in expressions.iter().enumerate() {
        for own in data.chunks(words) {
            let result = own[OPERANDS + at];
            found = mix(found ^ result);
            writeln!(
                listing,
                "{expression} {result:x} of {:x?}",
                &own[..OPERANDS]
            )?;
        }
    }
    let found = format!("{found:016x}");
    if found != digest {
        let path = std::env::temp_dir().join(format!("{name}-{found}.txt"));
        std::fs::write(&path, listing)?;
        panic!(
            "the digest is {found}; compare {} with NVIDIA's",
            path.display()
        );
    }
    Ok(())
}
