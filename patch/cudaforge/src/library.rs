//! A static library of kernels and the host code that launches them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, panic, thread};

use cuda_dialect::{headers, is_amd, options::translate};
use hip_build::{Build, ErrorKind};

use crate::error::{about, write};
use crate::options::Options;
use crate::{Error, Result, capability, stubs};

/// What `__CUDA_ARCH__` is in each attempt. Code that uses tensor cores through inline PTX most
/// often has C++ for the last capability before them.
const ARCHS: [usize; 2] = [capability::BASE * 10, 610];

/// CUDA's libraries that a build script may link. The port replaces them, so they are empty.
const OF_CUDA: &str = "cuda cudart{,_static} cudadevrt cublas{,Lt} curand nvrtc";

/// The GPUs to build for: those that were asked for, or else this machine's.
fn targets() -> Vec<String> {
    hip_build::targets_from_environment().unwrap_or_else(|| {
        let devices = hip::Device::all().unwrap_or_default();
        let archs = BTreeSet::from_iter(devices.iter().map(|it| it.properties().arch.clone()));
        archs.into_iter().filter(|it| is_amd(it)).collect()
    })
}

/// The compiler with the options of every file.
fn compiler(options: &Options, targets: &[String], work: &Path) -> Result<Build> {
    let invalid = |error: hip::Error| Error::InvalidConfig(error.to_string());
    let translated = translate(&options.rest).map_err(invalid)?;
    let include = work.join("include");
    for (name, text) in headers::of_cuda() {
        write(&include.join(name), text)?;
    }
    let first = format!(
        "#ifdef __HIP_DEVICE_COMPILE__\n#define __CUDA_ARCH__ __CUDA_ARCH_LIST__\n#endif\n\
         #include \"cudarc/prelude.h\"\n{}{}",
        translated.macros,
        options.preamble()
    );
    write(&include.join("cudarc/first.h"), &first)?;

    let build = Build::new().include(include).targets(targets);
    // Otherwise Clang fuses products after it has vectorised, and so differently in each copy of an
    // unrolled loop. In candle's tiled products, equal rows of a batch then give unequal results.
    let flags = [
        "-ffp-contract=on",
        "-std=c++17",
        "-w",
        "-include",
        "cudarc/first.h",
    ]
    .map(String::from);
    let flags = flags
        .into_iter()
        .chain(headers::options())
        .chain(translated.clang);
    Ok(options
        .folders
        .iter()
        .fold(flags.fold(build, Build::flag), Build::include))
}

/// The object file of `source`, or why there is none.
fn compile(build: &Build, source: &Path) -> Result<std::result::Result<PathBuf, String>> {
    let attempt = |build: Build, arch| build.define("__CUDA_ARCH_LIST__", arch).object(source);
    let compiled = attempt(build.clone().define("CUDARC_REFUSE_ASM", 1), ARCHS[0]);
    match compiled.or_else(|_| attempt(build.clone(), ARCHS[1])) {
        Ok(object) => Ok(Ok(object)),
        Err(error) if error.kind() == ErrorKind::InvalidArgument => {
            Err(Error::InvalidConfig(error.to_string()))
        }
        Err(error) => {
            let text = error.to_string();
            let first = text.lines().find(|line| line.contains("error: "));
            Ok(Err(first.unwrap_or(&text).to_owned()))
        }
    }
}

/// Maps `items` on several threads, and keeps their order.
fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    jobs: usize,
    f: impl Fn(usize, &T) -> R + Sync,
) -> Vec<R> {
    let queue = Mutex::new(items.iter().enumerate());
    let work = || {
        let taken = std::iter::from_fn(|| queue.lock().ok()?.next());
        Vec::from_iter(taken.map(|(at, item)| (at, f(at, item))))
    };
    let mut results = thread::scope(|scope| {
        let threads = Vec::from_iter((0..jobs).map(|_| scope.spawn(work)));
        let ended = threads.into_iter().map(|it| {
            it.join()
                .unwrap_or_else(|cause| panic::resume_unwind(cause))
        });
        Vec::from_iter(ended.flatten())
    });
    results.sort_by_key(|it| it.0);
    results.into_iter().map(|it| it.1).collect()
}

pub(crate) fn build(
    sources: &[PathBuf],
    options: &Options,
    jobs: usize,
    out_dir: &Path,
    output: &Path,
) -> Result<()> {
    let work = out_dir
        .join("cudaforge")
        .join(output.file_name().unwrap_or_default());
    let targets = targets();
    let compiler = compiler(options, &targets, &work)?;
    let folder = |at: usize| work.join(at.to_string());
    let objects = in_parallel(sources, jobs, |at, source| match targets.is_empty() {
        true => Ok(Err(
            "the build found no AMD GPU: set ROCM_RS_TARGETS, such as to gfx942".into(),
        )),
        false => compile(&compiler.clone().out_dir(folder(at)), source),
    });

    let (mut archive, runtime) = (cc::Build::new(), work.join("runtime.c"));
    write(&runtime, include_str!("runtime.c"))?;
    archive
        .file(runtime)
        .out_dir(&work)
        .cargo_metadata(false)
        .warnings(false);
    archive.define("TARGETS", &*format!("{:?}", targets.join(" ")));
    for (at, (source, object)) in sources.iter().zip(objects).enumerate() {
        match object? {
            Ok(object) => archive.object(object),
            Err(why) => archive.file(stubs::write_for(source, options, &why, &folder(at))?),
        };
    }
    let archived = archive.try_compile("draft");
    archived.map_err(|error| Error::LinkingFailed(format!("{}: {error}", output.display())))?;
    fs::copy(work.join("libdraft.a"), output).map_err(about(output))?;

    for name in headers::expand(OF_CUDA) {
        write(&work.join(format!("lib/lib{name}.a")), "!<arch>\n")?;
    }
    println!(
        "cargo:rustc-link-search=native={}",
        work.join("lib").display()
    );
    Ok(())
}
