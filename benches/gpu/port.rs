//! One source file, built against cudarc with its default tracking and against the port.

use crate::measure::{Method, compare};
use crate::{Gpu, Outcome};

mod original {
    include!("port/program.rs");
}

mod ported {
    use rocm_cudarc as cudarc;

    include!("port/program.rs");
}

pub(crate) fn run(gpu: &Gpu) -> Outcome {
    let (mut ported, mut original) = (ported::launcher()?, original::launcher()?);
    for (title, method) in [
        ("queueing a launch with three slices", Method::ENQUEUE),
        ("the same until done", Method::finished(100, 1000)),
    ] {
        let rivals = &mut [("port", &mut ported as _), ("cudarc", &mut original as _)];
        compare(gpu, title, method, rivals)?;
    }
    Ok(())
}
