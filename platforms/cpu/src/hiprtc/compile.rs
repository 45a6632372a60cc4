//! Running the host's C++ compiler.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Component, Path};
use std::process::Command;
use std::{env, fs, io};

use stand_in::{Output, Request, container};

use super::library::{Contents, NAME_PREFIX, SHARED_CAPACITY};
use super::rewrite::{entry, rewrite};
use crate::engine::current_pose;
use crate::pose::Pose;

macro_rules! headers {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("include/", $name)))),*] };
}

const HEADERS: [(&str, &str); 9] = headers![
    "runtime.h",
    "threads.h",
    "vectors.h",
    "mathematics.h",
    "special.h",
    "halves.h",
    "hip/hip_bf16.h",
    "hip/hip_fp8.h",
    "hip/hip_cooperative_groups.h",
];
/// Headers whose contents are in `runtime.h`.
const EMPTY_HEADERS: [&str; 5] = [
    "hip/hip_runtime.h",
    "hip/hip_fp16.h",
    "hip/hip_vector_types.h",
    "assert.h",
    "cassert",
];

/// Arithmetic is as written, and type punning, which is common in kernels, works.
const FLAGS: &str = "-std=gnu++17 -O1 -pipe -fPIC -ffp-contract=off -fno-math-errno -fwrapv \
    -fno-strict-aliasing -fsigned-char -fno-exceptions -fno-rtti -fno-threadsafe-statics \
    -fvisibility=hidden -fdiagnostics-color=never -Wno-attributes -Wno-narrowing -Wno-psabi";
const LINK_FLAGS: &str = "-shared -nostdlib -Wl,-z,defs,-z,separate-code -lm -lc -lgcc";

/// `CXX`, which may hold arguments too, or else `c++`.
fn compiler() -> Command {
    let variable = env::var("CXX").unwrap_or_default();
    let mut words = variable.split_whitespace();
    if Path::new(&variable).is_file() {
        return Command::new(variable);
    }
    let mut command = Command::new(words.next().unwrap_or("c++"));
    command.args(words);
    command
}

pub(super) fn identity() -> u64 {
    let mut hasher = DefaultHasher::new();
    let version = compiler().arg("--version").output().ok();
    (version.map(|output| output.stdout), env::var_os("CXX")).hash(&mut hasher);
    let steps = [
        include_str!("compile.rs"),
        include_str!("rewrite.rs"),
        include_str!("library.rs"),
    ];
    (HEADERS, steps, env::consts::ARCH, super::TAG).hash(&mut hasher);
    hasher.finish()
}

/// The command's output and its messages, or else the log of its failure.
fn run(command: &mut Command) -> Result<(String, String), String> {
    let name = command.get_program().to_owned();
    let output = command.output().map_err(|error| {
        format!(
            "the CPU device needs a C++17 compiler, and cannot run {name:?}: {error}\n\
             install g++ or clang++, or name a compiler in the CXX variable"
        )
    })?;
    let [text, log] = [output.stdout, output.stderr].map(|b| String::from_utf8_lossy(&b).into());
    match output.status.success() {
        true => Ok((text, log)),
        false => Err(format!("{log}{name:?} ended with {}", output.status)),
    }
}

/// The option for the host's compiler, or none if it only tunes a GPU's code.
fn translate(option: &str) -> Result<Option<String>, String> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| option.starts_with(prefix));
    if let Some(folder) = option.strip_prefix("-I") {
        let folder = std::path::absolute(folder).map_err(|error| format!("{option}: {error}"))?;
        Ok(Some(format!("-I{}", folder.display())))
    } else if starts(&["-D", "-U", "-std=c++2", "--std=c++2"]) || option == "-w" {
        Ok(Some(option.to_owned()))
    } else if starts(&["-O", "-f", "-g", "-m", "-W", "-std=", "--std=", "--gpu-"]) {
        Ok(None)
    } else {
        Err(format!("error: unknown argument: '{option}'"))
    }
}

fn write(folder: &Path, name: &str, contents: &str) -> Result<(), String> {
    let plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    let path = folder.join(name);
    let written = match path.parent() {
        Some(parent) if Path::new(name).components().all(plain) => {
            fs::create_dir_all(parent).and_then(|()| fs::write(&path, contents))
        }
        _ => Err(io::ErrorKind::InvalidFilename.into()),
    };
    written.map_err(|error| format!("cannot write {}: {error}", path.display()))
}

/// The source and its headers go in `source/`, and ours in `include/`.
fn write_inputs(folder: &Path, request: &Request) -> Result<(), String> {
    let empty = EMPTY_HEADERS.map(|name| (name, ""));
    for (name, contents) in HEADERS.into_iter().chain(empty) {
        // Ours stay out of the way of a program's own headers.
        let hidden = !name.contains('/') && !contents.is_empty();
        let place = if hidden { "prelude" } else { "include" };
        write(&folder.join(place), name, contents)?;
    }
    let mut source = request.source.clone();
    for (index, expression) in request.names.iter().enumerate() {
        let expression = expression.trim_start().trim_start_matches('&');
        let entry = entry(&format!("{NAME_PREFIX}{index}"), expression);
        let _ = write!(source, "\n\n{entry}");
    }
    for (name, contents) in &request.headers {
        write(&folder.join("source"), name, contents)?;
    }
    write(&folder.join("source"), &request.file_name, &source)
}

fn pose(request: &Request) -> Result<Pose, String> {
    let pose = match &request.target {
        Some(target) => Pose::new(target),
        None => current_pose().or(Err("error: no target"))?.clone(),
    };
    let number = pose.processor().strip_prefix("gfx").unwrap_or_default();
    match number.starts_with(['9', '1']) && number.len() >= 3 {
        true => Ok(pose),
        false => Err(format!("error: invalid target ID '{}'", pose.arch)),
    }
}

pub(super) fn compile(request: &Request) -> Result<Output, String> {
    let pose = pose(request)?;
    let options = request.options.iter().map(|option| translate(option));
    let options: Vec<_> = options.collect::<Result<_, _>>()?;
    let folder = tempfile::tempdir().map_err(|error| format!("no temporary folder: {error}"))?;
    write_inputs(folder.path(), request)?;
    let command = || {
        let mut command = compiler();
        command.current_dir(folder.path().join("source"));
        command.args(FLAGS.split(' '));
        command.args(options.iter().flatten());
        command
    };

    let (text, mut log) = run(command()
        .args(["-E", "-xc++", "-I.", "-isystem../include"])
        .args(["-include", "../prelude/runtime.h"])
        .arg(format!("-D__{}__", pose.processor().replace('-', "_")))
        .arg(format!("-DHIP_CPU_WAVE_SIZE={}", pose.wave_size()))
        .arg(format!("-DHIP_CPU_SHARED_CAPACITY={SHARED_CAPACITY}"))
        .arg(Path::new(".").join(&request.file_name)))?;
    write(folder.path(), "program.ii", &rewrite(&text))?;
    let files = ["../program.ii", "-o", "../program.so"];
    log += &run(command().args(files).args(LINK_FLAGS.split(' ')))?.1;

    let library = fs::read(folder.path().join("program.so")).map_err(|e| e.to_string())?;
    let unreadable = "the CPU device runs kernels only on hosts with 64-bit ELF libraries";
    let contents = Contents::read(&library).ok_or(unreadable)?;
    let kernels = contents.kernels.iter().map(|kernel| kernel.describe());
    let kernels: Vec<_> = kernels.collect();
    Ok(Output {
        code: container::wrap(super::TAG, &pose.arch, &kernels, &library),
        symbols: contents.named,
        log,
    })
}
