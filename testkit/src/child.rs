//! Running a test in a process of its own.
//!
//! The child leaves its verdict in a file, so that a library which ends the process early with a
//! status of 0 does not pass for a success.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{self, Child, Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{env, io, thread};

use crate::harness::{self, ARCHITECTURE, Site};
use crate::outcome::Stop;
use crate::{Failure, Outcome, Test, settings, skip};

const FLAG: &str = "--isolated-child";

static VERDICT_FILE: OnceLock<PathBuf> = OnceLock::new();

/// Runs `test` in a child. Its output is shown if it fails, or always if `show_output`.
pub(crate) fn spawn(test: &Test, site: &Site, show_output: bool) -> Outcome {
    let default = if settings::under_runner() { 360 } else { 120 };
    let seconds = settings::number("ROCM_RS_TEST_TIMEOUT")?.unwrap_or(default);
    let folder = tempfile::tempdir()?;
    let (verdict, log) = (folder.path().join("verdict"), folder.path().join("output"));
    let output = File::create(&log)?;
    let mut child = Command::new(env::current_exe()?)
        .args([FLAG, &test.name, &site.architecture])
        .arg(&verdict)
        .env("ROCM_RS_PLATFORM", site.platform.to_string())
        .envs(test.environment.iter().cloned())
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output)
        .spawn()?;
    let status = wait(&mut child, Duration::from_secs(seconds))?;
    let output = String::from_utf8_lossy(&fs::read(log)?).into_owned();
    if show_output {
        eprint!("{output}");
    }
    let verdict = fs::read_to_string(verdict).unwrap_or_default();
    let problem = match (status, verdict.split_once('\n')) {
        (_, Some(("failed", message))) => message.to_owned(),
        (None, _) => format!("the test's process was stopped after {seconds} s"),
        (Some(status), Some(_)) if !status.success() => {
            format!("the test finished, but then its process ended with {status}")
        }
        (_, Some(("passed", _))) => return Ok(()),
        (_, Some(("skipped", reason))) => return skip(reason),
        (Some(status), _) => format!(
            "the test's process ended with {status} before the test finished \
             (to exit on purpose, call testkit::pass_and_exit)"
        ),
    };
    Err(format!("{problem}\n{output}").trim_end().into())
}

/// Waits for `child`, or kills it after `limit`. This polls, since a `SIGCHLD` handler would
/// interrupt the vendor's threads.
fn wait(child: &mut Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    while start.elapsed() < limit {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep(Duration::from_millis(5));
    }
    child.kill()?;
    child.wait()?;
    Ok(None)
}

/// If this process is such a child, runs its test and exits.
pub(crate) fn run_if_child(tests: &mut Vec<Test>) {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    if let [flag, name, architecture, verdict] = arguments.as_slice()
        && flag == FLAG
    {
        VERDICT_FILE.get_or_init(|| verdict.into());
        ARCHITECTURE.get_or_init(|| architecture.to_string_lossy().into_owned());
        let test = tests.drain(..).find(|test| OsStr::new(&test.name) == name);
        finish(match test {
            Some(test) => (test.body)(),
            None => Err("the child process does not list this test".into()),
        });
    }
}

/// Passes an isolated test and exits its process at once, with the test's values still alive.
///
/// # Panics
/// If the test is not isolated.
pub fn pass_and_exit() -> ! {
    finish(Ok(()))
}

fn finish(outcome: Outcome) -> ! {
    let file = VERDICT_FILE.get().expect("only an isolated test may exit");
    let verdict = match harness::with_reports(outcome).and(harness::write_symbols()) {
        Ok(()) => "passed\n".to_owned(),
        Err(Failure(Stop::Skipped(reason))) => format!("skipped\n{reason}"),
        Err(Failure(Stop::Failed(message))) => format!("failed\n{message}"),
    };
    fs::write(file, verdict).expect("the verdict could not be written");
    process::exit(0)
}
