//! Row kernels and primitives, beside the best of PyTorch, `torch.compile` and CuPy.

#[path = "../../hip/tests/map/workloads.rs"]
mod workloads;

use rocm::hip;

use crate::measure::{Method, take_turns};
use crate::python::Python;
use crate::{Gpu, Outcome};

const ROUNDS: usize = 9;
const CALLS: u32 = 20;

/// The most time that each may take, as a share of its best rival's.
const TARGETS: &[(&str, [usize; 2], f64)] = &[
    ("scan f32", [1, 1 << 26], 1.0),
    ("scan f32", [65_536, 1000], 0.55),
    ("sort f32", [1, 1 << 26], 1.0),
    ("sort u32", [1, 1 << 26], 1.0),
    ("sort_with_indices f32", [1, 1 << 26], 1.0),
    ("sort_with_indices f32", [65_536, 1000], 0.5),
    ("select f32", [1, 1 << 26], 0.35),
    ("histogram f32", [1, 1 << 26], 0.33),
    ("top_50 f32", [256, 150_000], 0.25),
    ("top_50 f32", [1, 150_000], 0.25),
    ("softmax bf16", [32_768, 2048], 0.5),
    ("rms_norm bf16", [32_768, 2048], 1.0),
    ("fp8_by_row bf16", [32_768, 2048], 1.0),
    ("all_pairs f32", [4, 32_768], 1.1),
];

pub(crate) fn run(gpu: &Gpu) -> Outcome {
    let script = include_str!("peers.py");
    let Some(mut peers) = Python::start(gpu, "PyTorch and CuPy", script, CALLS as usize) else {
        return Ok(());
    };
    for workload in workloads::WORKLOADS {
        let (name, [rows, len]) = (workload.name, workload.shape);
        let mut ours = (workload.prepare)(gpu.stream.clone(), workload.shape)?;
        let best = peers.ask(format!("{name} {rows} {len}\n"))?;
        let times = take_turns(ROUNDS, 2, |rival| match rival {
            0 => Ok(peers.ask("\n")?.parse()?),
            _ => Method::finished(1, CALLS).time(gpu, &mut || Ok(ours()?)),
        })?;
        let target = TARGETS
            .iter()
            .find(|it| (it.0, it.1) == (name, workload.shape));
        let title = format!("{name}, {rows} by {len}");
        gpu.results
            .record(&title, target.map(|it| it.2), &[&best, "rocm"], &times);
    }
    Ok(())
}
