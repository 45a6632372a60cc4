//! `cargo xtask test-amd`: the suite on real ROCm. Its programs are built outside any private root.

use std::ffi::OsStr;

use anyhow::Result;

use crate::rocm::Rocm;
use crate::suite::{self, Options};

pub(crate) fn run(options: &Options) -> Result<()> {
    let environment = [("ROCM_RS_PLATFORM", OsStr::new("amd"))];
    let programs = suite::build(options)?;
    suite::run(&programs, options, &Rocm::find()?, &environment)?.finish()
}
