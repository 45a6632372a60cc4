//! The `rocfft` benchmarks.

use crate::{Gpu, Outcome};

pub(crate) fn run(_gpu: &Gpu) -> Outcome {
    Ok(())
}
