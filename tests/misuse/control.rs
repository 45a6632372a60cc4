//! The counterpart of `cases/constants.rs` that compiles.

use rocm::miopen::{Pooling, PoolingMode};

fn main() {
    let _ = Pooling::<5>::new(PoolingMode::Max, [2, 2, 2]);
}
