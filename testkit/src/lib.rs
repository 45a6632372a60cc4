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
//! # [may-skip]  PLATFORMS   TESTS       REASON
//!               nvidia      pitched::*  CUDA rounds pitches differently
//! may-skip      amd,nvidia  peer::*     needs two devices
//! ```
//!
//! A plain line skips its tests without running them. A `may-skip` line lets its tests run and call
//! [`skip`]; in any other test that call is a failure. In `TESTS`, `*` stands for any text.
//!
//! What an emulated GPU cannot pass is not listed here, but in `tests/emulator`, which
//! `cargo xtask test-amd` reads. It chooses the file by running a suite with `--emulated-gpu`, which
//! prints the architecture on the emulator and nothing anywhere else.
//!
//! # Environment
//!
//! | variable | effect |
//! | --- | --- |
//! | `ROCM_RS_TEST_RUNNER` | if set, the tests are behind a command prefix such as an emulator, and try fewer and smaller cases |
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
