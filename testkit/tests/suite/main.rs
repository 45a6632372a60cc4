//! Runs the harness on the `subject` suite and reads what it prints. These tests themselves use
//! plain libtest-mimic, so that a broken harness cannot pass them.

mod subject;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use libtest_mimic::{Arguments, Trial};

/// Holds the skip list, and makes this program the subject.
const SKIPS: &str = "SUBJECT_SKIPS";

type Variables<'a> = &'a [(&'a str, &'a str)];

struct Output {
    success: bool,
    text: String,
}

fn run_in(folder: &Path, arguments: &[&str], variables: Variables) -> Output {
    let mut command = Command::new(env::current_exe().unwrap());
    for (name, _) in
        env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("ROCM_RS_"))
    {
        command.env_remove(name);
    }
    command
        .args(arguments)
        .current_dir(folder)
        .env(SKIPS, "")
        .env("ROCM_RS_PLATFORM", "amd");
    let output = command
        .env("RUST_BACKTRACE", "0")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    Output {
        success: output.status.success(),
        text,
    }
}

fn run(test: &str, variables: Variables) -> Output {
    run_in(
        Path::new("."),
        &["--exact", &format!("subject::{test}")],
        variables,
    )
}

impl Output {
    #[track_caller]
    fn expect(&self, success: bool, words: &[&str]) {
        assert_eq!(self.success, success, "{}", self.text);
        for word in words {
            assert!(self.text.contains(word), "no {word:?} in {}", self.text);
        }
    }

    #[track_caller]
    fn passed(&self) {
        self.expect(true, &["... ok", "1 passed; 0 failed; 0 ignored"]);
    }

    #[track_caller]
    fn failed(&self, words: &str) {
        self.expect(false, &["0 passed; 1 failed", words]);
    }

    #[track_caller]
    fn skipped(&self, line: &str) {
        self.expect(
            true,
            &["... ignored", "0 passed; 0 failed; 1 ignored", line],
        );
    }

    fn cases(&self) -> Vec<&str> {
        self.text
            .lines()
            .filter(|line| line.starts_with("case "))
            .collect()
    }
}

fn outcomes() {
    run("passes", &[]).passed();
    run("errs", &[]).failed("invalid digit");
    run("panics", &[]).failed("on purpose");
    run("wrong_words", &[]).failed("\"absent\" is missing");
    run("uncounted", &[]).failed("not the #[global_allocator]");
    run("passes", &[("NO_DEVICE", "1")]).failed("unplugged");
    run("passes", &[("ROCM_RS_PLATFORM", "nvidia")]).expect(false, &["not built in"]);
}

fn listing_does_not_probe() {
    let list = run_in(Path::new("."), &["--list", "--format", "terse"], &[]);
    list.expect(true, &["subject::passes: test\n"]);
    assert!(
        list.text.lines().all(|line| line.ends_with(": test")),
        "{}",
        list.text
    );
    assert_eq!(
        run_in(
            Path::new("."),
            &["--list", "--format", "terse", "--ignored"],
            &[]
        )
        .text,
        ""
    );
}

fn listed_skips_apply_only_where_they_say() {
    let skipped = "skipped: subject::errs: a reason";
    for place in ["amd", "cpu,amd"] {
        run(
            "errs",
            &[(SKIPS, &format!("# note\n\n{place}  subject::e*  a reason"))],
        )
        .skipped(skipped);
    }
    for line in ["cpu *", "amd other::*", "may-skip amd *"] {
        run("errs", &[(SKIPS, &format!("{line} a reason"))]).failed("invalid digit");
    }
    for line in ["amd *", "intel * why", "amd:gfx942 * why"] {
        run("passes", &[(SKIPS, line)]).expect(false, &["skips.txt, line 1"]);
    }
}

fn only_the_emulator_names_its_gpu() {
    let ask = |variables| run_in(Path::new("."), &["--emulated-gpu"], variables).text;
    assert_eq!(ask(&[("ROCM_RS_TEST_RUNNER", "srun")]), "");
    assert!(ask(&[("LD_PRELOAD", "/absent/librocjitsu.so")]).starts_with("gfx942"));
}

fn run_time_skips_need_a_line() {
    for test in ["skips", "child_skips"] {
        run(test, &[]).failed("no `may-skip amd` line");
        run(test, &[(SKIPS, "may-skip amd *skips why")])
            .skipped(&format!("skipped: subject::{test}: needs two devices"));
    }
}

fn isolation() {
    run("fresh", &[]).passed();
    run("fresh", &[("NO_DEVICE", "1")]).passed();
    run("exits_on_purpose", &[]).passed();
    run("child_panics", &[]).failed("on purpose");
    run("crashes_at_exit", &[]).failed("the test finished, but then");
    run("exits_early", &[]).failed("before the test finished");
    run("hangs", &[("ROCM_RS_TEST_TIMEOUT", "1")]).failed("stopped after 1 s");
    run("needs_cpu", &[]).skipped("needs the CPU device's controls");
    run("needs_cpu", &[("ROCM_RS_PLATFORM", "cpu")]).passed();
}

fn the_cpu_device_can_fail_a_test() {
    let cpu = [("ROCM_RS_PLATFORM", "cpu")];
    run("frees_twice", &cpu).failed("the CPU device reported");
    run("child_frees_twice", &cpu).failed("the CPU device reported");
    run("leaks", &cpu).expect(false, &["the tests leaked"]);
}

fn properties_are_seeded() {
    let first = run("property", &[]);
    assert_eq!(first.cases().len(), 64);
    assert_eq!(first.cases(), run("property", &[]).cases());
    assert_ne!(
        first.cases(),
        run("property", &[("ROCM_RS_TEST_SEED", "1")]).cases()
    );
    assert_eq!(
        run("property", &[("ROCM_RS_TEST_RUNNER", "x")])
            .cases()
            .len(),
        4
    );
    assert_eq!(
        run("property", &[("ROCM_RS_TEST_CASES", "7")])
            .cases()
            .len(),
        7
    );
    run("property", &[("ROCM_RS_TEST_CASES", "0")]).failed("ROCM_RS_TEST_CASES");
    run("property", &[("LIMIT", "1234"), ("ROCM_RS_TEST_SEED", "5")])
        .expect(false, &["input: 1234", "ROCM_RS_TEST_SEED=5"]);
}

fn recordings_follow_the_checkout() {
    let checkout = tempfile::tempdir().unwrap();
    let package = checkout.path().join("testkit");
    fs::create_dir_all(package.join("tests")).unwrap();
    let run = |folder: &Path, variables: Variables| run_in(folder, &["recorded"], variables);
    let (value, record) = (("VALUE", "100"), ("ROCM_RS_TEST_RECORD", "1"));
    run(&package, &[value]).failed("record it on the amd platform");
    run(&package, &[value, record, ("ROCM_RS_PLATFORM", "cpu")]).failed("only the amd platform");
    run(&package, &[value, record]).passed();
    run(checkout.path(), &[("VALUE", "100.09")]).passed();
    run(&package, &[("VALUE", "100.11")]).failed("value 0 is 100.11, but 100.0 is recorded");
    run(&package, &[("VALUE", "NaN")]).failed("value 0 is NaN");
    fs::write(package.join("tests/recorded/sample.txt"), "version 2\n").unwrap();
    run(&package, &[value]).failed("version 1");
}

fn resolved_symbols_are_listed() {
    let folder = tempfile::tempdir().unwrap();
    let variable = ("ROCM_RS_TEST_SYMBOLS", folder.path().to_str().unwrap());
    run("resolves", &[("ROCM_RS_PLATFORM", "cpu"), variable]).passed();
    let files = fs::read_dir(&folder).unwrap();
    let texts: Vec<_> = files
        .map(|file| fs::read_to_string(file.unwrap().path()).unwrap())
        .collect();
    assert_eq!(texts, ["Hip\thipFree\n"]);
}

fn trial<F: Fn() + Send + 'static>(test: F) -> Trial {
    Trial::test(
        std::any::type_name::<F>().trim_start_matches("suite::"),
        move || {
            test();
            Ok(())
        },
    )
}

fn main() {
    if let Ok(skips) = env::var(SKIPS) {
        subject::main(&skips);
    }
    let trials = vec![
        trial(outcomes),
        trial(listing_does_not_probe),
        trial(listed_skips_apply_only_where_they_say),
        trial(only_the_emulator_names_its_gpu),
        trial(run_time_skips_need_a_line),
        trial(isolation),
        trial(the_cpu_device_can_fail_a_test),
        trial(properties_are_seeded),
        trial(recordings_follow_the_checkout),
        trial(resolved_symbols_are_listed),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
