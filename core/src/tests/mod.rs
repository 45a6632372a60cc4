//! Each scenario runs in a child process, on a made-up machine whose libraries the C compiler
//! builds. The real machine's ROCm, if it has one, stays out of sight.

mod choosing;
mod finding;
mod loading;
mod no_device;

use std::cell::Cell;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs};

use crate::{Error, ErrorKind, Library, Result};

/// Tells a child which of its test's scenarios to check.
const SCENARIO: &str = "SCENARIO";
/// The status of a child that reached the end of its check.
const CHECKED: i32 = 42;

const HIP: &str = "libamdhip64.so.7";
const ROCBLAS: &str = "librocblas.so.5";

struct Machine {
    root: PathBuf,
    child: Command,
}

impl Machine {
    fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.child.env(name, value);
        self
    }

    /// Sets a variable to folders of this machine.
    fn env_path(&mut self, name: &str, folders: &[&str]) -> &mut Self {
        let folders = env::join_paths(folders.iter().map(|folder| self.root.join(folder)));
        self.env(name, folders.unwrap())
    }

    fn file(&mut self, path: &str, text: &str) -> &mut Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    /// Adds an empty library whose file is named after its soname.
    fn library(&mut self, folder: &str, soname: &str) -> &mut Self {
        self.compile(&format!("{folder}/{soname}"), soname, "", &[])
    }

    fn compile(&mut self, path: &str, soname: &str, source: &str, links: &[&str]) -> &mut Self {
        self.file("source.c", source).file(path, "");
        let mut compiler = Command::new(env::var_os("CC").unwrap_or("cc".into()));
        compiler
            .current_dir(&self.root)
            .args(["-shared", "-fPIC", "source.c", "-o", path]);
        compiler
            .arg(format!("-Wl,-soname,{soname},--no-as-needed"))
            .args(links);
        assert!(compiler.status().unwrap().success());
        self
    }
}

/// Sets a machine up with `build`, then runs `check` in a new process on it.
fn scenario<F: FnOnce()>(build: impl FnOnce(&mut Machine) -> &mut Machine, check: F) {
    thread_local!(static COUNT: Cell<u32> = const { Cell::new(0) });
    let index = COUNT.replace(COUNT.get() + 1).to_string();
    if let Ok(wanted) = env::var(SCENARIO) {
        if wanted == index {
            check();
            process::exit(CHECKED);
        }
        return;
    }
    let closure = std::any::type_name::<F>();
    let test = closure
        .trim_start_matches("rocm_core::")
        .trim_end_matches("::{{closure}}");
    let root = tempfile::tempdir().unwrap();
    let mut child = Command::new(env::current_exe().unwrap());
    child
        .args(["--exact", test, "--nocapture"])
        .current_dir(&root)
        .env_clear()
        .env(SCENARIO, &index);
    let mut machine = Machine {
        root: root.path().canonicalize().unwrap(),
        child,
    };
    let output = build(&mut machine).child.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(
        output.status.code(),
        Some(CHECKED),
        "scenario {index}: {errors}"
    );
}

fn on_machine(path: impl AsRef<Path>) -> PathBuf {
    env::current_dir().unwrap().join(path)
}

#[track_caller]
fn assert_found_in(library: Library, folder: &str) {
    assert_eq!(
        library.locate().unwrap().path().parent().unwrap(),
        on_machine(folder)
    );
}

#[track_caller]
fn assert_error<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, words: &[&str]) -> Error {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "no {word:?} in {error}");
    }
    error
}

/// The files that the process has mapped whose paths contain `name`.
fn mapped(name: &str) -> Vec<PathBuf> {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let paths = maps
        .lines()
        .filter_map(|line| Some(&line[line.find('/')?..]));
    let mut paths: Vec<_> = paths
        .filter(|path| path.contains(name))
        .map(PathBuf::from)
        .collect();
    paths.dedup();
    paths
}
