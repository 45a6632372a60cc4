//! `cargo xtask test-amd`: the suite on real ROCm.
//!
//! Programs are built outside any private root. Documentation tests are not among them.

use std::ffi::OsStr;

use anyhow::Result;

use crate::rocm::Rocm;
use crate::suite::{self, Options};

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let options = Options::parse(arguments)?;
    let packages = suite::packages(&options)?;
    let environment = [("ROCM_RS_PLATFORM", OsStr::new("amd"))];
    let report = suite::run(&packages, &options, &Rocm::find()?, &environment)?;
    println!("\n{report}");
    report.verdict()
}
