//! Misuses that are refused when a generic function is instantiated.

use rocm::miopen::{Pooling, PoolingMode};

fn main() {
    let _ = Pooling::<5>::new(PoolingMode::Max, [2, 2]);
}
