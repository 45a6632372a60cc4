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
    for (case, method) in [
        ("queued", Method::ENQUEUE),
        ("until done", Method::finished(100, 1000)),
    ] {
        let rivals = &mut [("cudarc", &mut original as _), ("port", &mut ported as _)];
        let title = format!("a launch through the cudarc port: {case}");
        compare(gpu, &title, method.target(1.0 / 1.3), rivals)?;
    }
    Ok(())
}
