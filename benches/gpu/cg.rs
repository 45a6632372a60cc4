//! An iteration of the `cg` example beside one of CuPy's `cg`, with the same preconditioner.

use crate::measure::take_turns;
use crate::python::Python;
use crate::system::System;
use crate::{Gpu, Outcome, solver};

const SIDE: usize = 1000;

pub(crate) fn run(gpu: &Gpu) -> Outcome {
    let Some(mut cupy) = Python::start(gpu, "CuPy", include_str!("cupy_cg.py"), SIDE) else {
        return Ok(());
    };
    let (system, mut iterations) = (System::laplacian(SIDE), [0; 2]);
    let times = take_turns(5, 2, |rival| {
        let seconds;
        (seconds, iterations[rival]) = if rival == 0 {
            let answer = cupy.ask("\n")?;
            let (seconds, steps) = answer.split_once(' ').ok_or("CuPy's answer is short")?;
            (seconds.parse()?, steps.parse()?)
        } else {
            let solution = solver::solve(&gpu.stream, &system)?;
            (solution.time.as_secs_f64(), solution.iterations)
        };
        Ok(seconds / iterations[rival] as f64)
    })?;
    let [theirs, ours] = iterations;
    let counts = format_args!("{ours}, and {theirs} in CuPy");
    gpu.results.note("cg iterations", counts);
    let title = "cg iteration on a million rows";
    gpu.results
        .record(title, Some(1.0), &["CuPy", "rocm"], &times);
    Ok(())
}
