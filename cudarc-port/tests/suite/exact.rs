//! The device functions of `exact.txt` give the bits that they give on NVIDIA.

use std::fmt::Write;

use cuda_dialect::headers::expand;
use cudarc::nvrtc::{CompileOptions, Ptx, compile_ptx, compile_ptx_with_opts};
use testkit::{Outcome, Test};

use crate::{Result, run};

const THREADS: usize = 512;
/// The words that a thread's results come after.
const OPERANDS: usize = 15;

/// The first line and the rest of each paragraph of `exact.txt`.
fn paragraphs() -> impl Iterator<Item = (&'static str, &'static str)> {
    let all = include_str!("exact.txt").split("\n\n").skip(1);
    all.map(|paragraph| paragraph.split_once('\n').unwrap())
}

pub(crate) fn tests() -> Vec<Test> {
    let without_gpu = testkit::tests![
        all_compile_for_amd_targets,
        dot_instructions_are_used_for_amd_targets
    ];
    let mut tests = Vec::from_iter(without_gpu.into_iter().map(Test::isolated));
    for (head, patterns) in paragraphs() {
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

/// The kernel that gives the value of each of `expressions`, where `short` is the 16-bit type.
fn source(expressions: &[String], short: &str) -> String {
    let (kind, prefix) = if short == "half" {
        (3, "__")
    } else {
        (4, "__nv_")
    };
    let words = OPERANDS + expressions.len();
    let results = String::from_iter(
        expressions
            .iter()
            .map(|it| format!("*out = word({it}); out++;")),
    );
    format!(
        "#define SHORT {prefix}{short}\n#define SHORT_PAIR {prefix}{short}2\n#define SHORT_KIND {kind}\n\
         #define WORDS {words}\n#define RESULTS {results}\n{}",
        include_str!("exact.hip")
    )
}

fn expressions(patterns: &str, short: &str) -> Vec<String> {
    expand(&patterns.replace("__half(", "SHORT(").replace("half", short))
}

fn compile_for(source: &str, target: &'static str) -> Result<Ptx> {
    let options = CompileOptions {
        arch: Some(target),
        ..Default::default()
    };
    Ok(compile_ptx_with_opts(source, options)?)
}

/// It needs no GPU. A function that nothing calls is checked, and takes no time to optimise.
fn all_compile_for_amd_targets() -> Outcome {
    let patterns = Vec::from_iter(paragraphs().map(|it| it.1)).join(" ");
    let source = source(&expressions(&patterns, "half"), "half");
    let source = source.replace("extern \"C\" __global__", "inline __device__");
    compile_for(&source, "gfx1100").map(drop)
}

/// It needs no GPU.
fn dot_instructions_are_used_for_amd_targets() -> Outcome {
    let source = "extern \"C\" __global__ void kernel(int *x) {
        x += threadIdx.x;
        #pragma unroll
        for (int i = 1; i <= 50; i++) *x = __dp4a(x[64 * i], x[64 * i + 1], *x);
    }";
    // The upper bits of v_dot4c_i32_i8 and of v_dot4_i32_iu8.
    for (target, bits, opcode) in [
        ("gfx942", 7, 0x39),
        ("gfx1030", 7, 0x0d),
        ("gfx1100", 16, 0xcc16),
        ("gfx1201", 16, 0xcc16),
    ] {
        let ptx = compile_for(source, target)?;
        let words = ptx.as_bytes().ok_or("it has no code")?.as_chunks().0.iter();
        let count = words
            .filter(|&&word| u32::from_le_bytes(word) >> (32 - bits) == opcode)
            .count();
        assert!(count >= 49, "{count} on {target}");
    }
    Ok(())
}

fn check(name: &str, patterns: &str, short: &str, digest: &str) -> Outcome {
    let expressions = expressions(patterns, short);
    let (ptx, words) = (
        compile_ptx(source(&expressions, short))?,
        OPERANDS + expressions.len(),
    );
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
