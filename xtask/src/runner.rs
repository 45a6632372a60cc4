//! Starting a program behind a command prefix, such as an emulator, and limiting its time.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::rocm::Rocm;

#[derive(clap::Args)]
pub(crate) struct Runner {
    /// A command, such as an emulator, to put before each program. It should `exec` the program
    #[arg(long = "runner", value_name = "PREFIX", value_parser = words)]
    // With the full path, clap takes the list as one value.
    prefix: Option<std::vec::Vec<String>>,
    /// The time that one test may take
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    pub(crate) timeout: u32,
}

fn words(prefix: &str) -> Result<Vec<String>> {
    let words = shlex::split(prefix).context("it has an open quote")?;
    let program = words.first().context("it is empty")?;
    ensure!(
        Path::new(program).is_absolute() || !program.contains('/'),
        "{program:?} needs an absolute path, as tests run in their crate's folder"
    );
    Ok(words)
}

impl Runner {
    pub(crate) fn has_prefix(&self) -> bool {
        self.prefix.is_some()
    }

    /// A command that runs `program` in `rocm`, behind the prefix.
    pub(crate) fn command(&self, rocm: &Rocm, program: &Path) -> Command {
        let prefix = self.prefix.iter().flatten().map(Path::new);
        let mut words = prefix.chain([program]);
        let mut command = rocm.command(words.next().unwrap_or(program));
        command.args(words).stdin(Stdio::null());
        command
    }
}

/// Runs a command, and returns all that it writes, which `echo` also prints.
///
/// It is killed once it has gone `seconds` without starting a test.
pub(crate) fn transcript(
    mut command: Command,
    seconds: u32,
    echo: bool,
) -> Result<(String, ExitStatus)> {
    let (mut reader, writer) = io::pipe()?;
    let child = command.stdout(writer.try_clone()?).stderr(writer).spawn();
    let mut child =
        child.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    // The command holds the pipe open.
    drop(command);
    let (sender, chunks) = mpsc::channel();
    thread::spawn(move || {
        let mut chunk = [0; 4096];
        while let Ok(len @ 1..) = reader.read(&mut chunk)
            && sender.send(chunk[..len].to_vec()).is_ok()
        {}
    });
    let (mut output, mut start) = (Vec::new(), Instant::now());
    let limit = Duration::from_secs(seconds.into());
    let timed_out = loop {
        match chunks.recv_timeout(limit.saturating_sub(start.elapsed())) {
            Ok(chunk) if start.elapsed() < limit => {
                // libtest writes `test NAME ... ` as it starts a test.
                if chunk.windows(5).any(|bytes| bytes == b" ... ") {
                    start = Instant::now();
                }
                if echo {
                    io::stdout().write_all(&chunk)?;
                }
                output.extend(chunk);
            }
            end => break end != Err(mpsc::RecvTimeoutError::Disconnected),
        }
    };
    if timed_out {
        println!("\nstopped after {seconds} s");
        child.kill()?;
    }
    Ok((String::from_utf8_lossy(&output).into_owned(), child.wait()?))
}

#[test]
fn the_prefix_is_split_and_never_expanded() {
    let split = words("env 'A=b c' $HOME;x").unwrap();
    assert_eq!(split, ["env", "A=b c", "$HOME;x"]);
    assert!(
        ["", "a 'b", "./emulator"]
            .map(words)
            .iter()
            .all(Result::is_err)
    );
}
