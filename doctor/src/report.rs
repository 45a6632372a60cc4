//! What the doctor found. These types are the JSON format.

use serde::{Deserialize, Serialize};

use crate::library::Library;

/// Rises when a field is removed or changes its meaning.
pub(crate) const FORMAT_VERSION: u32 = 1;

#[derive(Default, Serialize)]
pub(crate) struct Report {
    pub(crate) format_version: u32,
    pub(crate) usable: bool,
    pub(crate) platform: Option<Platform>,
    pub(crate) driver: Option<Driver>,
    pub(crate) gpus: Vec<Gpu>,
    pub(crate) libraries: Vec<Installed>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) self_tests: Vec<SelfTest>,
    pub(crate) benchmarks: Vec<Benchmark>,
    pub(crate) problems: Vec<Problem>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Platform {
    pub(crate) name: String,
    pub(crate) reason: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Driver {
    pub(crate) loaded: bool,
    /// Only a driver built apart from the kernel has one.
    pub(crate) version: Option<String>,
    pub(crate) kernel: Option<String>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) cards: Vec<Card>,
}

/// A device file.
#[derive(Serialize, Deserialize)]
pub(crate) struct Node {
    pub(crate) path: String,
    pub(crate) group: String,
    pub(crate) mode: String,
    /// Why it cannot be opened.
    pub(crate) error: Option<String>,
    pub(crate) denied: bool,
}

/// An AMD GPU on the PCI bus, whether or not ROCm sees it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Card {
    pub(crate) pci_address: String,
    pub(crate) driver: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Gpu {
    pub(crate) ordinal: usize,
    pub(crate) name: String,
    pub(crate) arch: String,
    pub(crate) target: String,
    pub(crate) pci_address: String,
    pub(crate) integrated: bool,
    pub(crate) compute_units: u32,
    pub(crate) memory_bytes: u64,
    pub(crate) wave_size: u32,
    pub(crate) fp8: Option<String>,
    pub(crate) mx: bool,
    pub(crate) readings: Option<Readings>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Readings {
    pub(crate) vram_total_bytes: Option<u64>,
    pub(crate) vram_used_bytes: Option<u64>,
    pub(crate) busy_percent: Option<u32>,
    pub(crate) temperature_celsius: Option<f64>,
    pub(crate) power_watts: Option<f64>,
    pub(crate) power_cap_watts: Option<f64>,
    pub(crate) clock_megahertz: Option<u32>,
    pub(crate) uncorrectable_errors: Option<u64>,
    /// The readings that failed, as opposed to those that the GPU lacks.
    pub(crate) failures: Vec<Failure>,
}

#[derive(Serialize)]
pub(crate) struct Installed {
    pub(crate) name: Library,
    pub(crate) state: State,
    pub(crate) path: Option<String>,
    pub(crate) soname: Option<String>,
    pub(crate) version: Option<String>,
    /// The targets that it ships kernels for.
    pub(crate) targets: Option<Vec<String>>,
    pub(crate) kernels: Vec<Kernels>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    Found,
    Missing,
    Broken,
    /// It cannot be looked for until HIP is mended.
    NeedsHip,
}

/// Whether a library has kernels for one GPU.
#[derive(Clone, Serialize)]
pub(crate) struct Kernels {
    pub(crate) gpu: usize,
    pub(crate) answer: Answer,
    pub(crate) detail: Option<String>,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answer {
    Yes,
    /// It compiles them as it runs, and the compiler knows the GPU.
    Compiled,
    Partly,
    Unknown,
    No,
}

#[derive(Serialize)]
pub(crate) struct Variable {
    pub(crate) name: String,
    /// `None` if it may be a secret.
    pub(crate) value: Option<String>,
    pub(crate) effect: Option<&'static str>,
}

#[derive(Serialize)]
pub(crate) struct SelfTest {
    pub(crate) library: Library,
    pub(crate) gpu: usize,
    pub(crate) outcome: Outcome,
    pub(crate) detail: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Passed,
    Skipped,
    Failed,
    Crashed,
    TimedOut,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Benchmark {
    pub(crate) gpu: usize,
    pub(crate) name: String,
    pub(crate) size: String,
    pub(crate) rate: f64,
    pub(crate) unit: String,
}

#[derive(PartialEq, Serialize)]
pub(crate) struct Problem {
    pub(crate) severity: Severity,
    pub(crate) message: String,
    pub(crate) fix: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Severity {
    /// ROCm is not usable.
    Error,
    Warning,
}

/// Why a question has no answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) cause: Cause,
    pub(crate) message: String,
    pub(crate) fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cause {
    NotFound,
    NoKernels,
    Unsupported,
    Error,
    Crash,
    Timeout,
}

impl Failure {
    pub(crate) fn new(cause: Cause, message: impl ToString) -> Self {
        Self {
            cause,
            message: message.to_string(),
            fix: None,
        }
    }

    /// The failure as a problem. `fix` is used unless the failure has its own.
    pub(crate) fn problem(&self, severity: Severity, attempt: &str, fix: &str) -> Problem {
        Problem {
            severity,
            message: match attempt {
                "" => self.message.clone(),
                _ => format!("{attempt}: {}", self.message),
            },
            fix: self.fix.as_deref().unwrap_or(fix).to_owned(),
        }
    }
}

impl From<rocm::Error> for Failure {
    fn from(error: rocm::Error) -> Self {
        let cause = match error.kind() {
            rocm::ErrorKind::LibraryNotFound => Cause::NotFound,
            rocm::ErrorKind::MissingKernels => Cause::NoKernels,
            rocm::ErrorKind::Unsupported => Cause::Unsupported,
            _ => Cause::Error,
        };
        Self {
            fix: error.hint().map(str::to_owned),
            ..Self::new(cause, error.message())
        }
    }
}

impl Problem {
    pub(crate) fn warning(message: String, fix: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            message,
            fix: fix.into(),
        }
    }
}

impl Installed {
    pub(crate) fn new(name: Library) -> Self {
        Self {
            name,
            state: State::Found,
            path: None,
            soname: None,
            version: None,
            targets: None,
            kernels: Vec::new(),
        }
    }
}
