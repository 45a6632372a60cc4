//! Seeded property tests.

use std::cell::{OnceCell, RefCell};
use std::num::NonZeroU32;

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngAlgorithm, TestCaseError, TestRng, TestRunner};

use crate::outcome::Stop;
use crate::{Failure, Outcome, settings, skip, under_runner};

/// Checks `test` on `cases` values from `strategy`: the same ones in every run, unless
/// `ROCM_RS_TEST_SEED` is set. Behind a command prefix it tries a sixteenth of them, 2 to 8.
///
/// # Errors
/// If a case fails or panics: the smallest such value found, and the seed.
pub fn property<S: Strategy>(
    cases: u32,
    strategy: S,
    test: impl FnMut(S::Value) -> Outcome,
) -> Outcome {
    let seed: u64 = settings::number("ROCM_RS_TEST_SEED")?.unwrap_or(0);
    let (cases, max_shrink_iters) = if under_runner() {
        ((cases / 16).clamp(2, 8), 16)
    } else {
        (cases, 2048)
    };
    let cases = settings::number("ROCM_RS_TEST_CASES")?.map_or(cases, NonZeroU32::get);
    if cases == 0 {
        return Err("a property needs at least one case".into());
    }
    let config = Config {
        cases,
        max_shrink_iters,
        failure_persistence: None,
        ..Config::default()
    };
    let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    let (test, skipped) = (RefCell::new(test), OnceCell::new());
    let result = TestRunner::new_with_rng(config, rng).run(&strategy, |value| {
        match (test.borrow_mut())(value) {
            Ok(()) => {}
            Err(Failure(Stop::Skipped(reason))) => drop(skipped.set(reason)),
            Err(Failure(Stop::Failed(message))) => return Err(TestCaseError::fail(message)),
        }
        Ok(())
    });
    result
        .map_err(|error| format!("{error}\nROCM_RS_TEST_SEED={seed} ROCM_RS_TEST_CASES={cases}"))?;
    skipped.into_inner().map_or(Ok(()), skip)
}
