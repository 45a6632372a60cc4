//! A rival that runs in Python: `PYTHON`, or else `python3`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::{Gpu, Outcome};

/// A script that prints its package's version, and then answers each request with a line.
pub(crate) struct Python {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Python {
    /// Starts `script`, or records that the comparison with `package` is skipped.
    pub(crate) fn start(gpu: &Gpu, package: &str, script: &str, side: usize) -> Option<Self> {
        let start = || -> Outcome<Self> {
            let mut child = Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()))
                .args(["-c", script, &side.to_string()])
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()?;
            let answers = BufReader::new(child.stdout.take().ok_or("no pipe")?).lines();
            let mut python = Self { child, answers };
            gpu.results.note(package, python.ask([])?);
            Ok(python)
        };
        let skip = |error: &_| {
            let reason = format_args!("it did not start in Python: {error}");
            gpu.results.skip(package, reason);
        };
        start().inspect_err(skip).ok()
    }

    pub(crate) fn ask(&mut self, request: impl AsRef<[u8]>) -> Outcome<String> {
        let input = self.child.stdin.as_mut().ok_or("no pipe")?;
        input.write_all(request.as_ref())?;
        Ok(self.answers.next().ok_or("Python has stopped")??)
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        let _ = self.child.wait();
    }
}
