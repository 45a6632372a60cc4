//! Times this project beside direct vendor calls and cudarc, in one run on an NVIDIA GPU.
//!
//! `cargo bench` runs every group, and `cargo bench --bench gpu -- calls map` some of them.

mod calls;
mod hipblaslt;
mod kernels;
mod map;
mod measure;
mod port;
mod rocfft;
mod rocrand;
mod rocsparse;

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream};
use rocm::hip::{Device, Platform, Stream};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
type Group = fn(&Gpu) -> Outcome;

/// One GPU, with a created stream of ours and one of cudarc's.
struct Gpu {
    device: Device,
    stream: Stream,
    context: Arc<CudaContext>,
    cudarc_stream: Arc<CudaStream>,
}

const GROUPS: &[(&str, Group)] = &[
    ("calls", calls::run),
    ("kernels", kernels::run),
    ("map", map::run),
    ("port", port::run),
    ("hipblaslt", hipblaslt::run),
    ("rocfft", rocfft::run),
    ("rocrand", rocrand::run),
    ("rocsparse", rocsparse::run),
];

fn main() -> Outcome {
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| word != "--bench")
        .collect();
    if let Some(unknown) = wanted
        .iter()
        .find(|word| GROUPS.iter().all(|(name, _)| name != word))
    {
        let names: Vec<_> = GROUPS.iter().map(|(name, _)| *name).collect();
        return Err(format!(
            "there is no group {unknown}; the groups are {}",
            names.join(", ")
        )
        .into());
    }
    if let Err(error) = rocm::platform::select(Platform::Nvidia) {
        println!("skipped: these benchmarks compare with CUDA, and need an NVIDIA GPU: {error}");
        return Ok(());
    }
    let device = Device::new(0)?;
    let context = CudaContext::new(0)?;
    let gpu = Gpu {
        device,
        stream: device.new_stream()?,
        cudarc_stream: context.new_stream()?,
        context,
    };
    println!("{}", gpu.device);
    for (name, run) in GROUPS {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            println!("\n# {name}");
            run(&gpu)?;
        }
    }
    Ok(())
}
