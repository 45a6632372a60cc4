//! Asking the questions in order, and turning the answers into problems.

use std::time::Duration;

use crate::child::Children;
use crate::kernels::KernelChecks;
use crate::library::Library;
use crate::probe::{Bench, Contents, Question};
use crate::report::{
    Answer, Benchmark, Cause, Driver, FORMAT_VERSION, Failure, Gpu, Installed, Outcome, Platform,
    Problem, Readings, Report, SelfTest, Severity, State,
};
use crate::{Options, variables};

const READ_DMESG: &str = "read the amdgpu driver's messages in `dmesg`";

pub(crate) fn examine(options: &Options) -> Report {
    let mut doctor = Doctor {
        children: Children {
            timeout: Duration::from_secs(options.timeout.into()),
            platform: None,
        },
        report: Report {
            format_version: FORMAT_VERSION,
            ..Report::default()
        },
    };
    if doctor.choose_platform() {
        doctor.install(options.device);
        doctor.readings();
        doctor.rccl();
    }
    if options.self_test {
        doctor.self_tests();
    }
    if options.bench {
        doctor.benchmarks();
    }
    let mut report = doctor.report;
    report.variables = variables::examine(&mut report.problems);
    report.problems.sort_by_key(|problem| problem.severity);
    report.usable = (report.problems.iter()).all(|problem| problem.severity != Severity::Error);
    report
}

struct Doctor {
    children: Children,
    report: Report,
}

impl Doctor {
    fn note(&mut self, problem: Problem) {
        if !self.report.problems.contains(&problem) {
            self.report.problems.push(problem);
        }
    }

    fn is_amd(&self) -> bool {
        self.children.platform.as_deref() == Some("amd")
    }

    fn choose_platform(&mut self) -> bool {
        let platform = match self.children.ask(Question::Platform) {
            Ok(platform) => platform,
            // Choosing among several platforms starts HIP, whose examination will say more.
            Err(failure) if matches!(failure.cause, Cause::Crash | Cause::Timeout) => Platform {
                name: "amd".into(),
                reason: "it is the default, and choosing did not finish".into(),
            },
            Err(failure) => {
                let fix = "unset ROCM_RS_PLATFORM";
                self.note(failure.problem(Severity::Error, "", fix));
                return false;
            }
        };
        self.children.platform = Some(platform.name.clone());
        self.report.platform = Some(platform);
        true
    }

    fn install(&mut self, only: Option<usize>) {
        let mut checks = KernelChecks::default();
        let mut has_hip = true;
        for &library in Library::ALL {
            let mut entry = Installed::new(library);
            if library.core().needs_hip() && !has_hip {
                entry.state = State::NeedsHip;
            } else if let Err(failure) = self.library(&mut entry, &mut checks, only) {
                self.unusable(&mut entry, &failure, has_hip);
                has_hip &= library != Library::Hip;
            }
            self.report.libraries.push(entry);
        }
        if self.is_amd() {
            match self.children.ask(Question::Driver) {
                Ok(driver) => self.driver(driver, has_hip),
                Err(failure) => self.note(failure.problem(
                    Severity::Warning,
                    "examining the driver",
                    READ_DMESG,
                )),
            }
        }
    }

    fn library(
        &mut self,
        entry: &mut Installed,
        checks: &mut KernelChecks,
        only: Option<usize>,
    ) -> Result<(), Failure> {
        let library = entry.name;
        let contents: Option<Contents> = self.children.ask(Question::Contents(library))?;
        if let Some(contents) = &contents {
            entry.path = Some(contents.path.clone());
            entry.soname = Some(contents.soname.clone());
            let bundled = Some(contents.bundled_targets()).filter(|targets| !targets.is_empty());
            entry.targets = contents.files.clone().or(bundled);
        }
        if library == Library::Hip {
            self.gpus(only);
        }
        let answer = |gpu| checks.answer(&self.children, library, contents.as_ref(), gpu);
        for (kernels, problem) in Vec::from_iter(self.report.gpus.iter().filter_map(answer)) {
            entry.kernels.push(kernels);
            problem.into_iter().for_each(|problem| self.note(problem));
        }
        let gpu = entry
            .kernels
            .iter()
            .find(|kernels| kernels.answer == Answer::Yes);
        match self
            .children
            .ask(Question::Version(library, gpu.map(|it| it.gpu)))
        {
            Ok(version) => entry.version = version,
            // A stand-in platform has no files, so a library that it lacks first shows here.
            Err(failure) if contents.is_none() => return Err(failure),
            // HIP starts the GPUs to answer, and that failure has been reported.
            Err(_) if library == Library::Hip && self.report.gpus.is_empty() => {}
            Err(failure) => {
                let attempt = format!("asking {library} for its version");
                self.note(failure.problem(Severity::Warning, &attempt, &reinstall(library)));
            }
        }
        Ok(())
    }

    fn unusable(&mut self, entry: &mut Installed, failure: &Failure, has_hip: bool) {
        let library = entry.name;
        let is_missing = matches!(failure.cause, Cause::NotFound | Cause::Unsupported);
        entry.state = if is_missing {
            State::Missing
        } else {
            State::Broken
        };
        entry.kernels.clear();
        let severity = match library {
            Library::Hip => Severity::Error,
            // With no ROCm, one problem says it all.
            _ if is_missing && !has_hip => return,
            _ => Severity::Warning,
        };
        let attempt = if is_missing {
            String::new()
        } else {
            format!("loading {library}")
        };
        let fix = if self.is_amd() {
            reinstall(library)
        } else {
            "use the amd platform".into()
        };
        self.note(failure.problem(severity, &attempt, &fix));
    }

    fn gpus(&mut self, only: Option<usize>) {
        match self.children.ask(Question::Gpus(only)) {
            Ok(gpus) => self.report.gpus = gpus,
            Err(failure) => self.note(failure.problem(
                Severity::Error,
                "listing the GPUs",
                match only {
                    Some(_) => "leave out --device to see them all",
                    None => READ_DMESG,
                },
            )),
        }
    }

    fn driver(&mut self, driver: Driver, has_hip: bool) {
        let mut problems = driver.problems();
        // If HIP is installed, its own error has already reported the missing device file.
        if !has_hip
            && driver
                .nodes
                .iter()
                .all(|node| node.path.starts_with("/dev/dri"))
        {
            problems.push(Problem::warning(
                "/dev/kfd does not exist: there is no AMD GPU, or its driver is not loaded".into(),
                "run `sudo modprobe amdgpu`; a container needs \
                 `--device /dev/kfd --device /dev/dri`",
            ));
        }
        self.report.problems.extend(problems);
        self.report.driver = Some(driver);
    }

    /// Why `library` cannot run on `gpu`, if that is known.
    fn why_unusable(&self, library: Library, gpu: usize) -> Option<&'static str> {
        let entry = self.report.libraries.iter().find(|it| it.name == library)?;
        let lacks_kernels =
            (entry.kernels.iter()).any(|it| it.gpu == gpu && it.answer == Answer::No);
        match entry.state {
            State::Found => lacks_kernels.then_some("it has no kernels for this GPU"),
            State::Missing => Some("it is not installed"),
            State::Broken | State::NeedsHip => Some("it does not load"),
        }
    }

    fn ordinals(&self) -> Vec<usize> {
        self.report.gpus.iter().map(|gpu| gpu.ordinal).collect()
    }

    fn readings(&mut self) {
        let mut gpus = std::mem::take(&mut self.report.gpus);
        for Gpu {
            ordinal, readings, ..
        } in &mut gpus
        {
            if self.why_unusable(Library::Amdsmi, *ordinal).is_some() {
                break;
            }
            let answer: Result<Readings, _> = self.children.ask(Question::Readings(*ordinal));
            let failure = answer
                .as_ref()
                .map_or_else(Some, |readings| readings.failures.first());
            if let Some(failure) = failure {
                let attempt = format!("reading GPU {ordinal}");
                self.note(failure.problem(Severity::Warning, &attempt, READ_DMESG));
            }
            *readings = answer.ok();
            if let Some(count @ 1..) = readings.as_ref().and_then(|it| it.uncorrectable_errors) {
                self.note(Problem::warning(
                    format!("GPU {ordinal} has counted {count} uncorrectable ECC error(s)"),
                    "reset it, so that the bad pages are retired; if more come, have it replaced",
                ));
            }
        }
        self.report.gpus = gpus;
    }

    /// RCCL refuses to start on some firmware unless a variable is set, and its error says which.
    fn rccl(&mut self) {
        let is_usable = |&gpu: &usize| self.why_unusable(Library::Rccl, gpu).is_none();
        if self.ordinals().iter().any(is_usable)
            && let Err(failure) = self.children.ask::<()>(Question::RcclStarts)
        {
            let fix = "run a program with NCCL_DEBUG=WARN to see RCCL's reason";
            self.note(failure.problem(Severity::Warning, "starting RCCL", fix));
        }
    }

    fn self_tests(&mut self) {
        for gpu in self.ordinals() {
            for &library in Library::ALL {
                let (outcome, detail) = match self.why_unusable(library, gpu) {
                    Some(why) => (Outcome::Skipped, why.to_owned()),
                    None => self.self_test(library, gpu),
                };
                self.report.self_tests.push(SelfTest {
                    library,
                    gpu,
                    outcome,
                    detail,
                });
            }
        }
    }

    fn self_test(&mut self, library: Library, gpu: usize) -> (Outcome, String) {
        let failure = match self.children.ask(Question::SelfTest(library, gpu)) {
            Ok(summary) => return (Outcome::Passed, summary),
            Err(failure) => failure,
        };
        let (outcome, severity) = match failure.cause {
            Cause::NotFound | Cause::NoKernels | Cause::Unsupported => {
                (Outcome::Skipped, Severity::Warning)
            }
            Cause::Error => (Outcome::Failed, Severity::Error),
            Cause::Crash => (Outcome::Crashed, Severity::Error),
            Cause::Timeout => (Outcome::TimedOut, Severity::Error),
        };
        let attempt = format!("testing {library} on GPU {gpu}");
        let fix = format!("{READ_DMESG}, and {}", reinstall(library));
        self.note(failure.problem(severity, &attempt, &fix));
        (outcome, failure.message)
    }

    fn benchmarks(&mut self) {
        for gpu in self.ordinals() {
            for &bench in Bench::ALL {
                if self.why_unusable(bench.library(), gpu).is_some() {
                    continue;
                }
                match self.children.ask::<Benchmark>(Question::Bench(bench, gpu)) {
                    Ok(result) => self.report.benchmarks.push(result),
                    Err(failure) => {
                        let attempt = format!("measuring {} on GPU {gpu}", bench.name());
                        let fix = "run --self-test to see what is broken";
                        self.note(failure.problem(Severity::Warning, &attempt, fix));
                    }
                }
            }
        }
    }
}

fn reinstall(library: Library) -> String {
    format!(
        "reinstall {} from the same release as the rest of ROCm",
        rocm_core::Packaging::current().package(library.core())
    )
}
