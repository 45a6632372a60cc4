//! Running a crate's tests.

use std::any::Any;
use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{env, fs, process};

use libtest_mimic::{Arguments, Completion, Trial};
use rocm_core::{Platform, platform};

use crate::outcome::Stop;
use crate::skips::Skips;
use crate::{Failure, Outcome, Test, child, numpy};

/// The architecture of the device that the tests run on.
pub(crate) static ARCHITECTURE: OnceLock<String> = OnceLock::new();

type Probe = fn() -> rocm_core::Result<String>;

/// Runs the tests that the command line selects, as libtest would, and exits.
///
/// `skips` is the text of the crate's [skip list](crate#the-skip-list). `probe` initialises the
/// runtime and returns the device's architecture; it is called only if a test is to run. If it
/// fails, so does every test that is not isolated.
pub fn main(skips: &str, probe: Probe, groups: impl IntoIterator<Item = Vec<Test>>) -> ! {
    let mut tests: Vec<_> = groups.into_iter().flatten().collect();
    child::run_if_child(&mut tests);
    match run_all(skips, probe, tests) {
        Ok(()) => process::exit(0),
        Err(failure) => {
            eprintln!("error: {failure:?}");
            process::exit(101)
        }
    }
}

fn run_all(skips: &str, probe: Probe, tests: Vec<Test>) -> Outcome {
    if env::args_os().any(|argument| argument == "--emulated-gpu") {
        // A command prefix may as well lead to real hardware, as `srun` does.
        if env::var("LD_PRELOAD").is_ok_and(|libraries| libraries.contains("rocjitsu")) {
            println!("{}", probe()?);
        }
        return Ok(());
    }
    let mut arguments = Arguments::from_args();
    let mut names = HashSet::new();
    if let Some(test) = tests.iter().find(|test| !names.insert(&test.name)) {
        return Err(format!("two tests are named {}", test.name).into());
    }
    let run = Arc::new(Run {
        skips: Skips::parse(skips)?,
        probe,
        site: OnceLock::new(),
        show_output: arguments.nocapture,
        skipped: Mutex::default(),
    });
    let trials: Vec<_> = tests.into_iter().map(|test| run.trial(test)).collect();
    let selected = |trial| !arguments.is_filtered_out(trial) && !arguments.is_ignored(trial);
    if arguments.list || !trials.iter().any(selected) {
        libtest_mimic::run(&arguments, trials).exit();
    }
    let site = run.site().as_ref()?;
    println!("\nplatform: {} ({})", site.platform, site.architecture);
    if site.platform != Platform::Cpu {
        arguments.test_threads.get_or_insert(1);
    }
    let conclusion = libtest_mimic::run(&arguments, trials);
    for (name, reason) in &*run.skipped.lock().unwrap_or_else(PoisonError::into_inner) {
        println!("skipped: {name}: {reason}");
    }
    write_symbols()?;
    conclusion.exit_if_failed();
    if site.platform == Platform::Cpu {
        check_leaks()?;
    }
    Ok(())
}

struct Run {
    skips: Skips,
    probe: Probe,
    site: OnceLock<rocm_core::Result<Site>>,
    show_output: bool,
    skipped: Mutex<BTreeMap<String, String>>,
}

/// What the tests run on.
pub(crate) struct Site {
    pub(crate) platform: Platform,
    pub(crate) architecture: String,
    device: rocm_core::Result<()>,
}

impl Run {
    fn site(&self) -> &rocm_core::Result<Site> {
        self.site.get_or_init(|| {
            platform::allow_cpu_fallback();
            let probed = (self.probe)();
            let architecture = probed.as_deref().unwrap_or("no device");
            Ok(Site {
                platform: platform::current()?.platform(),
                architecture: ARCHITECTURE.get_or_init(|| architecture.to_owned()).clone(),
                device: probed.map(drop),
            })
        })
    }

    fn trial(self: &Arc<Self>, test: Test) -> Trial {
        let (run, name) = (Arc::clone(self), test.name.clone());
        Trial::ignorable_test(name.clone(), move || match run.test(test) {
            Ok(()) => Ok(Completion::Completed),
            Err(Failure(Stop::Failed(message))) => Err(message.into()),
            Err(Failure(Stop::Skipped(reason))) => {
                let mut skipped = run.skipped.lock().unwrap_or_else(PoisonError::into_inner);
                skipped.insert(name, reason.replace('\n', " "));
                Ok(Completion::ignored())
            }
        })
    }

    fn test(&self, test: Test) -> Outcome {
        let site = self.site().as_ref()?;
        let platform = site.platform;
        if let Some(reason) = self.skips.reason_not_to_run(&test.name, platform) {
            return crate::skip(reason);
        }
        if test.cpu_only && platform != Platform::Cpu {
            return crate::skip("needs the CPU device's controls");
        }
        let outcome = if test.isolated {
            child::spawn(&test, site, self.show_output)
        } else {
            site.device.as_ref()?;
            // Reports are taken after a panic too, or the next test would be blamed for them.
            let outcome = panic::catch_unwind(AssertUnwindSafe(test.body));
            with_reports(outcome.unwrap_or_else(|payload| Err(panic_message(&*payload).into())))
        };
        match outcome {
            Err(Failure(Stop::Skipped(reason)))
                if reason != numpy::MISSING && !self.skips.may_skip(&test.name, platform) =>
            {
                Err(format!(
                    "skipped, but skips.txt has no `may-skip {platform}` line for it: {reason}"
                )
                .into())
            }
            outcome => outcome,
        }
    }
}

fn panic_message(payload: &(dyn Any + Send)) -> String {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    let text = owned.or_else(|| payload.downcast_ref::<&str>().copied());
    format!("test panicked: {}", text.unwrap_or("no message"))
}

/// Fails a test, even a skipped one, if the CPU device reported anything while it ran.
pub(crate) fn with_reports(outcome: Outcome) -> Outcome {
    let reports = rocm_cpu::take_reports();
    if reports.is_empty() {
        return outcome;
    }
    let title = "the CPU device reported (with --test-threads=1, no other test can be the cause)";
    let own = outcome
        .err()
        .map(|failure| format!("{failure:?}\n"))
        .unwrap_or_default();
    Err(format!("{own}{}", list(title, &reports)).into())
}

fn check_leaks() -> Outcome {
    match rocm_cpu::leaks().as_slice() {
        [] => with_reports(Ok(())),
        leaks => Err(list("the tests leaked (isolate one that means to)", leaks).into()),
    }
}

fn list(title: &str, reports: &[rocm_cpu::Report]) -> String {
    reports.iter().fold(format!("{title}:"), |text, report| {
        format!("{text}\n  {report}")
    })
}

/// Lists the C functions that this process resolved, if `ROCM_RS_TEST_SYMBOLS` asks for it.
pub(crate) fn write_symbols() -> Outcome {
    let Some(folder) = env::var_os("ROCM_RS_TEST_SYMBOLS").filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let write = || {
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::Builder::new()
            .prefix("symbols-")
            .suffix(".tsv")
            .tempfile_in(&folder)?;
        for (library, function) in rocm_core::resolved_symbols() {
            writeln!(file, "{library:?}\t{function}")?;
        }
        file.keep()?;
        std::io::Result::Ok(())
    };
    write()
        .map_err(|error| format!("cannot write to ROCM_RS_TEST_SYMBOLS={folder:?}: {error}").into())
}
