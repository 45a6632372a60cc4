//! The tour's `rocsparse` stop.

use rocm::hip::Stream;

use crate::Outcome;

pub(crate) fn run(_stream: &Stream) -> Outcome<String> {
    Err("not built".into())
}
