//! The cache of compiled code. Each compilation here that should find it on disk is a process of
//! its own, which runs [`worker`].

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use hip::ErrorKind;
use hip::kernel::Compiler;
use testkit::{Failure, Outcome, Test, assert_error, tests};

use crate::support::ADD;

/// Makes this program a worker, and holds the number of its kernel.
pub(crate) const WORKER: &str = "ROCM_RS_TEST_KERNEL";

pub(crate) fn tests() -> Vec<Test> {
    tests![
        cpu_only(memory_is_keyed_by_every_input).env("ROCM_RS_CACHE", "off"),
        cpu_only(a_later_process_does_not_compile),
        cpu_only(another_compiler_compiles_again),
        cpu_only(damaged_entries_are_rebuilt),
        cpu_only(the_oldest_entries_go),
        cpu_only(processes_share_a_folder),
        cpu_only(an_unusable_folder_is_harmless),
        cpu_only(the_default_folder_and_none),
        a_bad_limit_is_named.env("ROCM_RS_CACHE_MB", "lots"),
    ]
}

fn compilations() -> u64 {
    rocm_cpu::calls("hiprtcCompileProgram")
}

/// Compiles kernel `number`, and prints how often the compiler ran.
pub(crate) fn worker(number: &str) {
    let name = format!("kernel<{number}>");
    let source = "template <int N> __global__ void kernel() {}";
    let code = Compiler::new().name(&name).compile_for(source, "gfx942");
    let symbol = format!("_Z6kernelILi{number}EEvv");
    assert_eq!(code.unwrap().lowered_name(&name), Some(&*symbol));
    print!("{}", compilations());
}

fn start(folder: &Path, number: u32, settings: &[(&str, &str)]) -> Result<Child, Failure> {
    let mut command = Command::new(env::current_exe()?);
    command
        .env(WORKER, number.to_string())
        .env("ROCM_RS_CACHE", folder);
    Ok(command
        .envs(settings.to_vec())
        .stdout(Stdio::piped())
        .spawn()?)
}

fn compiled(worker: Child) -> Result<bool, Failure> {
    let output = worker.wait_with_output()?;
    assert!(output.status.success());
    Ok(String::from_utf8(output.stdout)?.parse::<u32>()? > 0)
}

/// Whether a new process has to compile kernel `number`.
fn misses(folder: &Path, number: u32, settings: &[(&str, &str)]) -> Result<bool, Failure> {
    compiled(start(folder, number, settings)?)
}

fn files(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|file| Ok(file?.path())).collect()
}

fn memory_is_keyed_by_every_input() -> Outcome {
    let new = Compiler::new;
    let inputs = [
        (new(), ADD, "gfx942"),
        (new(), "", "gfx942"),
        (new(), ADD, "gfx950"),
        (new().option("-Dadd"), "", "gfx942"),
        (new().options(["-D", "add"]), "", "gfx942"),
        (new().header("a", "bc"), ADD, "gfx942"),
        (new().header("ab", "c"), ADD, "gfx942"),
        (new().name("add"), ADD, "gfx942"),
        (new().file_name("add"), ADD, "gfx942"),
    ];
    for (compiler, source, target) in inputs.iter().chain(&inputs) {
        compiler.compile_for(source, target)?;
    }
    assert_eq!(compilations(), 9);
    new().cache(false).compile_for(ADD, "gfx942")?;
    assert_eq!(compilations(), 10);
    Ok(())
}

fn a_later_process_does_not_compile() -> Outcome {
    let folder = tempfile::tempdir()?;
    let folder = folder.path().join("new/folder");
    assert!(misses(&folder, 1, &[])? && !misses(&folder, 1, &[])?);
    assert!(misses(&folder, 2, &[])? && !misses(&folder, 1, &[])?);
    Ok(())
}

fn another_compiler_compiles_again() -> Outcome {
    let folder = tempfile::tempdir()?;
    let other = env::var("CXX").unwrap_or_else(|_| "c++".into()) + " -DOTHER";
    assert!(misses(folder.path(), 1, &[])?);
    assert!(misses(folder.path(), 1, &[("CXX", &other)])?);
    let appended = [("HIPRTC_COMPILE_OPTIONS_APPEND", "-O0")];
    assert!(misses(folder.path(), 1, &appended)? && !misses(folder.path(), 1, &appended)?);
    let searching = [("HIPRTC_COMPILE_OPTIONS_APPEND", "-O0 -I.")];
    assert!(misses(folder.path(), 1, &searching)? && misses(folder.path(), 1, &searching)?);
    Ok(())
}

fn damaged_entries_are_rebuilt() -> Outcome {
    let folder = tempfile::tempdir()?;
    misses(folder.path(), 1, &[])?;
    let [file] = &files(folder.path())?[..] else {
        return Err("one compilation leaves one file".into());
    };
    let whole = fs::read(file)?;
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&whole[..whole.len() - 1], &flipped, &[]] {
        fs::write(file, damaged)?;
        assert!(misses(folder.path(), 1, &[])? && !misses(folder.path(), 1, &[])?);
    }
    Ok(())
}

fn the_oldest_entries_go() -> Outcome {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    misses(folder, 1, &[])?;
    let each = fs::metadata(&files(folder)?[0])?.len() as f64;
    fs::write(folder.join("notes.txt"), vec![0; 1 << 20])?;
    let two_and_a_half = (2.5 * each / f64::from(1 << 20)).to_string();
    let misses = |number| {
        // Modification times may be as coarse as a clock tick.
        std::thread::sleep(std::time::Duration::from_millis(20));
        misses(folder, number, &[("ROCM_RS_CACHE_MB", &two_and_a_half)])
    };
    assert!(misses(2)? && !misses(1)? && misses(3)?);
    assert!(!misses(1)? && !misses(3)? && misses(2)?);
    assert_eq!(files(folder)?.len(), 3);
    assert!(folder.join("notes.txt").exists());
    Ok(())
}

fn processes_share_a_folder() -> Outcome {
    let folder = tempfile::tempdir()?;
    let workers = [1, 2, 1, 2, 1, 2].map(|number| start(folder.path(), number, &[]));
    for worker in workers {
        compiled(worker?)?;
    }
    assert_eq!(files(folder.path())?.len(), 2);
    assert!(!misses(folder.path(), 1, &[])? && !misses(folder.path(), 2, &[])?);
    Ok(())
}

fn an_unusable_folder_is_harmless() -> Outcome {
    let file = tempfile::NamedTempFile::new()?;
    assert!(misses(file.path(), 1, &[])?);
    assert_eq!(fs::read(file.path())?, []);
    Ok(())
}

fn the_default_folder_and_none() -> Outcome {
    let home = tempfile::tempdir()?;
    let settings = [("XDG_CACHE_HOME", &*home.path().to_string_lossy())];
    for off in ["off", "OFF", "0"] {
        assert!(misses(Path::new(off), 1, &settings)? && !Path::new(off).exists());
    }
    assert!(files(home.path())?.is_empty() && misses(Path::new(""), 1, &settings)?);
    assert_eq!(files(&home.path().join("rocm-rs/kernels"))?.len(), 1);
    Ok(())
}

fn a_bad_limit_is_named() -> Outcome {
    let refused = Compiler::new().compile_for(ADD, "gfx942");
    let words = ["ROCM_RS_CACHE_MB", "lots"];
    assert_error(refused, ErrorKind::InvalidArgument, &words);
    Ok(())
}
