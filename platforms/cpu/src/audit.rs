//! The file that `ROCM_RS_CPU_AUDIT` asks for at exit.
//!
//! Its first line is `rocm-cpu audit 1`. Each other line is a word, a space and some text:
//! `calls FUNCTION COUNT`, `report TEXT`, `leak TEXT`, or `pending` and the number of planned
//! failures that never happened.

use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;

use crate::control;

static PATH: OnceLock<PathBuf> = OnceLock::new();

pub(crate) fn read_variable() {
    let path = std::env::var_os("ROCM_RS_CPU_AUDIT").filter(|path| !path.is_empty());
    if path.is_some_and(|path| PATH.set(path.into()).is_ok()) {
        rocm_core::watch_exit_with(write);
    }
}

extern "C" fn write() {
    let calls = control::all_calls().into_iter();
    let calls = calls.map(|(name, count)| format!("calls {name} {count}"));
    let (reports, leaks) = (crate::take_reports(), crate::leaks());
    let lines = ["rocm-cpu audit 1".to_owned()].into_iter().chain(calls);
    let text: String = lines
        .chain(reports.iter().map(|report| format!("report {report}")))
        .chain(leaks.iter().map(|leak| format!("leak {leak}")))
        .chain([format!("pending {}", control::cancel_failures())])
        .map(|line| line.replace('\n', " ") + "\n")
        .collect();
    let Some(path) = PATH.get() else { return };
    if let Err(error) = std::fs::write(path, text) {
        let path = path.display();
        let _ = writeln!(std::io::stderr(), "rocm-cpu: cannot write {path}: {error}");
    }
}
