//! The harness's environment variables.

use std::env;
use std::str::FromStr;

use crate::Failure;

/// Whether the tests run behind a command prefix, such as an emulator.
pub fn under_runner() -> bool {
    env::var_os("ROCM_RS_TEST_RUNNER").is_some_and(|prefix| !prefix.is_empty())
}

pub(crate) fn number<T: FromStr>(variable: &str) -> Result<Option<T>, Failure> {
    let Some(value) = env::var_os(variable).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    match value.to_str().and_then(|text| text.parse().ok()) {
        None => Err(format!("{variable}={value:?} is not a whole number in range").into()),
        number => Ok(number),
    }
}
