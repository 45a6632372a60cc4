//! Running the doctor and reading its report.

use std::ffi::OsStr;
use std::process::{Command, Output};

use serde_json::Value;

pub(crate) struct Doctor(pub(crate) Command);

impl Doctor {
    /// On whatever these tests run on.
    pub(crate) fn here() -> Self {
        let platform = rocm::platform::current().unwrap().platform();
        Self::on(&platform.to_string())
    }

    pub(crate) fn on(platform: &str) -> Self {
        Self(Command::new(env!("CARGO_BIN_EXE_rocm-doctor"))).env("ROCM_RS_PLATFORM", platform)
    }

    pub(crate) fn posing_as(devices: &str) -> Self {
        Self::on("cpu").env("ROCM_RS_CPU_DEVICES", devices)
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub(crate) fn output(&mut self, arguments: &[&str]) -> Output {
        self.0.args(arguments).output().unwrap()
    }

    pub(crate) fn text(mut self, arguments: &[&str]) -> String {
        String::from_utf8(self.output(arguments).stdout).unwrap()
    }

    /// The report, checked for what holds of every report.
    pub(crate) fn json(mut self, arguments: &[&str]) -> Report {
        self.0.arg("--json");
        let output = self.output(arguments);
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        let report = Report(serde_json::from_slice(&output.stdout).unwrap());
        assert_eq!(report.0["format_version"], 1);
        assert_eq!(output.status.code(), Some((!report.is_usable()).into()));
        assert_eq!(report.is_usable(), report.problems("error").is_empty());
        assert!(
            report
                .list("problems")
                .iter()
                .all(|problem| problem["fix"] != "")
        );
        report
    }
}

pub(crate) struct Report(pub(crate) Value);

impl Report {
    pub(crate) fn is_usable(&self) -> bool {
        self.0["usable"].as_bool().unwrap()
    }

    pub(crate) fn list(&self, name: &str) -> &[Value] {
        self.0[name].as_array().unwrap()
    }

    fn entry(&self, list: &str, key: &str, value: &str) -> &Value {
        self.list(list)
            .iter()
            .find(|entry| entry[key] == value)
            .unwrap()
    }

    pub(crate) fn library(&self, name: &str) -> &Value {
        self.entry("libraries", "name", name)
    }

    pub(crate) fn variable(&self, name: &str) -> &Value {
        self.entry("variables", "name", name)
    }

    /// Whether the library has kernels, for each GPU.
    pub(crate) fn kernels(&self, library: &str) -> Vec<&str> {
        let each = self.library(library)["kernels"].as_array().unwrap();
        each.iter()
            .map(|it| it["answer"].as_str().unwrap())
            .collect()
    }

    /// The self-tests that did not pass, as `library outcome`.
    pub(crate) fn not_passed(&self) -> Vec<String> {
        assert!(!self.list("self_tests").is_empty());
        let tests = self
            .list("self_tests")
            .iter()
            .filter(|it| it["outcome"] != "passed");
        tests
            .map(|it| format!("{} {}", it["library"], it["outcome"]).replace('"', ""))
            .collect()
    }

    /// Each with its fix.
    pub(crate) fn problems(&self, severity: &str) -> Vec<String> {
        let problems = self
            .list("problems")
            .iter()
            .filter(|it| it["severity"] == severity);
        problems
            .map(|it| format!("{} {}", it["message"], it["fix"]))
            .collect()
    }

    #[track_caller]
    pub(crate) fn assert_problem(&self, severity: &str, words: &[&str]) {
        let has_all = |problem: &String| words.iter().all(|word| problem.contains(word));
        let is_there = self.problems(severity).iter().any(has_all);
        assert!(
            is_there,
            "no {severity} has {words:?}: {:#}",
            self.0["problems"]
        );
    }
}
