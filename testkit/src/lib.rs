//! The test harness that the `rocm` crates share. The same tests run on every platform, and one
//! that cannot run is reported as skipped, never as passed.
//!
//! A crate's `tests/suite/main.rs` is built with `harness = false`:
//!
//! ```no_run
//! mod copies {
//!     pub fn tests() -> Vec<testkit::Test> {
//!         testkit::tests![round_trip, isolated(hidden).env("HIP_VISIBLE_DEVICES", "-1")]
//!     }
//!     # fn round_trip() -> testkit::Outcome { Ok(()) }
//!     # fn hidden() -> testkit::Outcome { Ok(()) }
//! }
//! # fn probe() -> rocm_core::Result<String> { Ok("gfx942".into()) }
//! # macro_rules! include_str { ($path:literal) => { "" } }
//!
//! fn main() {
//!     testkit::main(include_str!("skips.txt"), probe, [copies::tests()])
//! }
//! ```
//!
//! On the CPU device a test fails if the device reported anything, and the run fails if a test that
//! is not isolated leaked. A test that expects reports is `cpu_only` and takes them itself.
//!
//! # The skip list
//!
//! ```text
//! # [KIND]  WHERE               TESTS       REASON
//!           nvidia              pitched::*  CUDA rounds pitches differently
//! fault     amd:gfx1201+runner  fft::*      the emulator computes wrong values [rocfft cube_f32]
//! may-skip  amd,nvidia          peer::*     needs two devices
//! ```
//!
//! A plain line skips its tests without running them. So does a `fault` line, except under
//! `--include-ignored`, which shows whether the fault is still there. Its reason ends with the
//! program and case in tests/emulator that show the fault from C++. A `may-skip` line lets its
//! tests run and call [`skip`]; in any other test that call is a failure.
//!
//! `WHERE` lists platforms, each with an optional `:ARCHITECTURE` and an optional `+runner`, which
//! limits it to runs behind a command prefix such as an emulator.
//! In `TESTS`, `*` stands for any text.
//!
//! # Environment
//!
//! | variable | effect |
//! | --- | --- |
//! | `ROCM_RS_TEST_RUNNER` | the command prefix that the tests run behind, if any |
//! | `ROCM_RS_TEST_SEED` | the seed of [`property`] tests |
//! | `ROCM_RS_TEST_CASES` | the number of cases of each property test |
//! | `ROCM_RS_TEST_TIMEOUT` | the seconds that an isolated test may take (120; 360 behind a prefix) |
//! | `ROCM_RS_TEST_PYTHON` | the Python that judges [`numpy!`] checks; without it they use `python3`, and skip if that lacks NumPy or SciPy |
//! | `ROCM_RS_TEST_RECORD` | `1` makes [`recorded!`] write its files, on `amd` only |
//! | `ROCM_RS_TEST_SYMBOLS` | a folder in which each process lists the C functions that it resolved |

mod allocator;
mod child;
mod harness;
#[doc(hidden)]
pub mod numpy;
mod outcome;
mod property;
mod recorded;
mod settings;
mod skips;
mod test;

pub use allocator::CountingAllocator;
pub use child::pass_and_exit;
pub use harness::main;
pub use outcome::{Failure, Outcome, assert_error, skip};
pub use property::property;
#[doc(hidden)]
pub use recorded::check_recorded;
pub use settings::under_runner;
pub use test::Test;
