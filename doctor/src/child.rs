//! Putting a question to a child process that may crash, hang, or print anything.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::probe::Question;
use crate::report::{Cause, Failure};

/// Starts the one line of a child's standard output that is its reply.
const MARK: &str = "rocm-doctor reply: ";
/// How many bytes are kept of each of a child's outputs.
const KEPT: usize = 4 << 20;
/// How many lines of what a failing child printed are shown.
const LAST_LINES: usize = 5;
/// How long a child gets to die, and its pipes to close. One that is stuck in the driver never
/// does, and its own children may hold its pipes.
const GRACE: Duration = Duration::from_secs(2);

/// Gives this child's reply to its parent.
pub(crate) fn reply(answer: &Result<Value, Failure>) -> io::Result<()> {
    let line = format!("\n{MARK}{}\n", serde_json::to_string(answer)?);
    io::stdout().write_all(line.as_bytes())
}

/// How children are run.
pub(crate) struct Children {
    pub(crate) timeout: Duration,
    /// The platform, once one child has chosen it.
    pub(crate) platform: Option<String>,
}

impl Children {
    pub(crate) fn ask<T: DeserializeOwned>(&self, question: Question) -> Result<T, Failure> {
        self.run(&question).unwrap_or_else(|error| {
            Err(Failure {
                fix: Some("check that /proc is mounted, and that processes can be started".into()),
                ..Failure::new(Cause::Error, format!("cannot run a child process: {error}"))
            })
        })
    }

    fn run<T: DeserializeOwned>(&self, question: &Question) -> io::Result<Result<T, Failure>> {
        let (output, output_end) = Tail::new()?;
        let (errors, errors_end) = Tail::new()?;
        let mut child = Command::new(env::current_exe()?)
            .args(["--answer", &serde_json::to_string(question)?])
            // A cached kernel would hide a broken compiler.
            .env("ROCM_RS_CACHE", "off")
            .envs(self.platform.iter().map(|name| ("ROCM_RS_PLATFORM", name)))
            .stdin(Stdio::null())
            .stdout(output_end)
            .stderr(errors_end)
            .spawn()?;
        let status = self.wait(&mut child)?;
        poll(GRACE, || {
            (output.is_closed() && errors.is_closed()).then_some(())
        });

        let (output, errors) = (output.text(), errors.text());
        let (replies, printed): (Vec<_>, _) = (output.lines().chain(errors.lines()))
            .filter(|line| !line.trim().is_empty())
            .partition(|line| line.starts_with(MARK));
        let reply =
            (replies.iter()).find_map(|line| serde_json::from_str(&line[MARK.len()..]).ok());
        let crash = |how: &str, status| Failure::new(Cause::Crash, format!("{how} with {status}"));
        let mut failure = match (status, reply) {
            (_, Some(Err(failure))) => failure,
            (Some(status), Some(reply)) if status.success() => return Ok(reply),
            (Some(status), Some(_)) => crash("it worked, but then its process ended", status),
            (Some(status), None) => crash("its process ended early", status),
            (None, _) => Failure {
                fix: Some("look for a hung GPU in `dmesg`, or raise --timeout".into()),
                ..Failure::new(
                    Cause::Timeout,
                    format!("it did not finish within {:?}", self.timeout),
                )
            },
        };
        // A library often prints the cause, and returns only a vague status.
        if matches!(failure.cause, Cause::Error | Cause::Crash | Cause::Timeout) {
            for line in &printed[printed.len().saturating_sub(LAST_LINES)..] {
                failure.message += &format!("\n  > {line:.300}");
            }
        }
        Ok(Err(failure))
    }

    /// How the child ended, or `None` if it had to be stopped.
    fn wait(&self, child: &mut Child) -> io::Result<Option<ExitStatus>> {
        let status = poll(self.timeout, || child.try_wait().transpose());
        if status.is_none() {
            child.kill()?;
            poll(GRACE, || child.try_wait().transpose());
        }
        status.transpose()
    }
}

fn poll<T>(limit: Duration, mut ready: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match ready() {
            None if start.elapsed() < limit => thread::sleep(Duration::from_millis(2)),
            value => return value,
        }
    }
}

/// The last bytes written to a pipe.
struct Tail {
    bytes: Arc<Mutex<VecDeque<u8>>>,
    reader: thread::JoinHandle<()>,
}

impl Tail {
    fn new() -> io::Result<(Self, io::PipeWriter)> {
        let (mut pipe, writer) = io::pipe()?;
        let bytes = Arc::<Mutex<VecDeque<u8>>>::default();
        let shared = Arc::clone(&bytes);
        let reader = thread::Builder::new().spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(count @ 1..) = pipe.read(&mut chunk) {
                let mut bytes = lock(&shared);
                bytes.extend(&chunk[..count]);
                let excess = bytes.len().saturating_sub(KEPT);
                bytes.drain(..excess);
            }
        })?;
        Ok((Self { bytes, reader }, writer))
    }

    fn is_closed(&self) -> bool {
        self.reader.is_finished()
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(lock(&self.bytes).make_contiguous()).into_owned()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
