//! The test harness that the rocm crates share.
