//! Times this project beside direct vendor calls and cudarc, in one run on an NVIDIA GPU.
//!
//! `cargo bench` runs every group, and `cargo bench --bench gpu -- calls map` some of them.
//! `--out FILE` saves the [results].

mod allocation;
mod calls;
mod cg;
mod hipblaslt;
mod kernels;
mod map;
mod measure;
mod pipeline;
mod pool;
mod port;
mod programs;
mod python;
mod results;
mod rocfft;
mod rocrand;
mod rocsparse;

// The `cg` example's own code, of which only the solver and the output run here.
#[allow(unused)]
#[path = "../../examples/cg/market.rs"]
mod market;
#[allow(unused)]
#[path = "../../examples/cg/output.rs"]
mod output;
#[allow(unused)]
#[path = "../../examples/cg/solver.rs"]
mod solver;
#[allow(unused)]
#[path = "../../examples/cg/system.rs"]
mod system;

use std::path::PathBuf;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream};
use rocm::hip::{Device, Platform, Stream};

use crate::output::Output;
use crate::results::Results;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
type Group = fn(&Gpu) -> Outcome;

/// One GPU, with a created stream of ours and one of cudarc's, and what was measured on it.
struct Gpu {
    device: Device,
    stream: Stream,
    context: Arc<CudaContext>,
    cudarc_stream: Arc<CudaStream>,
    results: Results,
}

const GROUPS: &[(&str, Group)] = &[
    ("calls", calls::run),
    ("kernels", kernels::run),
    ("allocation", allocation::run),
    ("pool", pool::run),
    ("pipeline", pipeline::run),
    ("map", map::run),
    ("programs", programs::run),
    ("port", port::run),
    ("hipblaslt", hipblaslt::run),
    ("rocfft", rocfft::run),
    ("rocrand", rocrand::run),
    ("rocsparse", rocsparse::run),
    ("cg", cg::run),
];

fn main() -> Outcome {
    let names = Vec::from_iter(GROUPS.iter().map(|(name, _)| *name));
    let (mut wanted, mut out) = (Vec::new(), None::<PathBuf>);
    let mut words = std::env::args_os().skip(1).filter(|word| word != "--bench");
    while let Some(word) = words.next() {
        if word == "--out" {
            out = Some(words.next().ok_or("--out needs a file name")?.into());
        } else if let Some(name) = names.iter().find(|&&name| word == name) {
            wanted.push(name);
        } else {
            let (word, names) = (word.display(), names.join(", "));
            return Err(format!("there is no group {word}; the groups are {names}").into());
        }
    }
    rocm::platform::select(Platform::Nvidia)?;
    if let Err(error) = rocm::platform::current() {
        println!("skipped: these benchmarks compare with CUDA, and need an NVIDIA GPU: {error}");
        return Ok(());
    }
    let out = out.as_deref().map(Output::open).transpose()?;
    let device = Device::new(0)?;
    let context = CudaContext::new(0)?;
    let gpu = Gpu {
        device,
        stream: device.new_stream()?,
        cudarc_stream: context.new_stream()?,
        context,
        results: Results::default(),
    };
    describe(&gpu)?;
    for (name, run) in GROUPS {
        if wanted.is_empty() || wanted.contains(&name) {
            println!("\n# {name}");
            run(&gpu)?;
        } else {
            gpu.results.skip(name, "it was not asked for");
        }
    }
    if let Some(out) = out {
        out.write(gpu.results.contents().as_bytes())?;
    }
    Ok(())
}

fn describe(gpu: &Gpu) -> Outcome {
    gpu.results.note("GPU", &gpu.device.properties().name);
    let mut version = 0;
    // SAFETY: `version` is writable.
    unsafe { cudarc::driver::sys::cuDriverGetVersion(&mut version) }.result()?;
    let (major, minor) = (version / 1000, version % 1000 / 10);
    gpu.results.note("CUDA", format_args!("{major}.{minor}"));
    let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = processors
        .lines()
        .find(|line| line.starts_with("model name"));
    if let Some((_, name)) = model.and_then(|line| line.split_once(": ")) {
        gpu.results.note("host", name);
    }
    Ok(())
}
