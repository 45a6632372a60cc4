//! Outputs recorded from real ROCm, which keep the stand-ins honest.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rocm_core::{Platform, platform};

use crate::harness::ARCHITECTURE;
use crate::{Failure, Outcome, under_runner};

const HEADER: &str = "rocm-rs recorded output, version 1";

/// Compares values with those in the crate's `tests/recorded/NAME.txt`, giving an [`Outcome`].
///
/// In `recorded!(name, &values, tolerance)?`, each `f64` may differ by `tolerance` times the
/// recorded value's magnitude, or by `tolerance` where that is below 1. NaN matches NaN.
/// With `ROCM_RS_TEST_RECORD=1`, the `amd` platform writes the file instead.
#[macro_export]
macro_rules! recorded {
    ($name:expr, $values:expr, $tolerance:expr $(,)?) => {
        $crate::check_recorded(
            ::std::env!("CARGO_MANIFEST_DIR"),
            ::std::file!(),
            ::std::convert::AsRef::<str>::as_ref(&$name),
            $values,
            $tolerance,
        )
    };
}

#[doc(hidden)]
pub fn check_recorded(
    package: &str,
    source: &str,
    name: &str,
    values: &[f64],
    tolerance: f64,
) -> Outcome {
    if name.is_empty() || name.contains(['/', '\\']) || values.is_empty() {
        return Err(
            format!("recording {name:?} needs a plain file name and at least one value").into(),
        );
    }
    let folder = tests_folder(package, source).join("recorded");
    let path = folder.join(format!("{name}.txt"));
    let outcome = if env::var_os("ROCM_RS_TEST_RECORD").is_some_and(|value| value == "1") {
        record(&folder, &path, values)
    } else {
        read(&path).and_then(|recorded| compare(values, &recorded, tolerance))
    };
    outcome.map_err(|why| format!("{}: {why:?}", path.display()).into())
}

/// The calling crate's `tests` folder, seen from the checkout's root, from the crate's own folder,
/// or where it was at build time.
fn tests_folder(package: &str, source: &str) -> PathBuf {
    let from_root = Path::new(source)
        .ancestors()
        .find(|path| path.ends_with("tests"));
    let nearby = from_root
        .into_iter()
        .chain([Path::new("tests")])
        .find(|path| path.is_dir());
    nearby.map_or_else(|| Path::new(package).join("tests"), Path::to_owned)
}

fn record(folder: &Path, path: &Path, values: &[f64]) -> Outcome {
    let platform = platform::current()?.platform();
    if platform != Platform::Amd {
        return Err(format!("only the amd platform may record, and this is {platform}").into());
    }
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    let architecture = ARCHITECTURE
        .get()
        .map_or("an unknown device", String::as_str);
    let how = if under_runner() { "emulated " } else { "" };
    writeln!(file, "{HEADER}\n# from ROCm on {how}{architecture}")?;
    for value in values {
        writeln!(file, "{value:?}")?;
    }
    file.persist(path)?;
    Ok(())
}

fn read(path: &Path) -> Result<Vec<f64>, Failure> {
    let text = fs::read_to_string(path).map_err(|error| {
        format!("{error}; record it on the amd platform with ROCM_RS_TEST_RECORD=1")
    })?;
    let mut lines = text.lines();
    if lines.next() != Some(HEADER) {
        return Err(format!("the first line is not {HEADER:?}").into());
    }
    lines
        .filter(|line| !line.starts_with('#'))
        .map(|line| {
            line.parse()
                .map_err(|_| format!("{line:?} is not a number").into())
        })
        .collect()
}

fn compare(values: &[f64], recorded: &[f64], tolerance: f64) -> Outcome {
    if values.len() != recorded.len() {
        return Err(format!(
            "got {} values, but {} are recorded",
            values.len(),
            recorded.len()
        )
        .into());
    }
    for (index, (&value, &expected)) in values.iter().zip(recorded).enumerate() {
        let close =
            expected.is_finite() && (value - expected).abs() <= tolerance * expected.abs().max(1.0);
        if !(close || value == expected || value.is_nan() && expected.is_nan()) {
            let message = format!("value {index} is {value:?}, but {expected:?} is recorded");
            return Err(format!("{message} (tolerance {tolerance:e})").into());
        }
    }
    Ok(())
}
