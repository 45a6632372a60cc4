//! Compiling HIP source as CUDA.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use stand_in::container::{self, Kernel};
use stand_in::{Output, Request};

use super::nvrtc::{self, Program};
use super::ptx;
use crate::cuda::search;

const HEADERS: [(&str, &str); 7] = [
    (
        "hip/hip_runtime.h",
        include_str!("include/hip/hip_runtime.h"),
    ),
    ("hip/hip_bf16.h", include_str!("include/hip/hip_bf16.h")),
    ("hip/hip_fp8.h", include_str!("include/hip/hip_fp8.h")),
    ("stdint.h", include_str!("include/stdint.h")),
    ("hip/hip_fp16.h", "#include <cuda_fp16.h>"),
    ("hip/hip_vector_types.h", ""),
    (
        "hip/hip_cooperative_groups.h",
        "#include <cooperative_groups.h>",
    ),
];

fn include_folders() -> Vec<PathBuf> {
    search::folders(&["include", "include/cccl"])
}

pub(super) fn identity() -> u64 {
    let mut hasher = DefaultHasher::new();
    let steps = [include_str!("compile.rs"), include_str!("ptx.rs")];
    (nvrtc::version(), include_folders(), HEADERS, steps).hash(&mut hasher);
    hasher.finish()
}

/// NVRTC's form of one of Clang's options, or none if it only tunes AMD's code.
fn translate(option: &str) -> Option<&str> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| option.starts_with(prefix));
    match option {
        "-ffast-math" => Some("--use_fast_math"),
        "-ffp-contract=off" => Some("--fmad=false"),
        "-fgpu-flush-denormals-to-zero" => Some("--ftz=true"),
        "-g" => Some("--generate-line-info"),
        _ if starts(&["-O", "-f", "-m", "-W", "--gpu-max-threads"]) => None,
        _ => Some(option),
    }
}

/// Compiles `request`, with these name expressions and one more option.
fn run(request: &Request, names: &[String], option: String) -> Result<Program, String> {
    let own = request.headers.iter();
    let mut headers: Vec<_> = own.map(|(name, text)| (&**name, &**text)).collect();
    // hiprtc knows `__half` without its header, which is slow to compile here.
    let texts = || headers.iter().map(|h| h.1).chain([&*request.source]);
    let has_halves = texts().any(|text| text.contains("__half") || text.contains("2half"));
    for header in HEADERS {
        if headers.iter().all(|(name, _)| *name != header.0) {
            headers.push(header);
        }
    }
    let mut options = vec![option, "--device-as-default-execution-space".into()];
    options.push("--pre-include=hip/hip_runtime.h".into());
    options.extend(has_halves.then(|| "--pre-include=hip/hip_fp16.h".into()));
    let translated = request.options.iter().filter_map(|o| translate(o));
    options.extend(translated.map(str::to_owned));
    let folders = include_folders().into_iter();
    options.extend(folders.map(|folder| format!("-I{}", folder.display())));
    let main = [&*request.source, &request.file_name];
    Program::compile(main, &headers, &options, names)
}

/// Asks the compiler which 64-bit parameters are pointers. The answers come back as template
/// arguments in lowered names. Where it cannot name a kernel, they stay unknown.
fn find_pointers(request: &Request, symbols: &[String], kernels: &mut [Kernel]) -> Option<()> {
    let (mut asked, mut questions) = (Vec::new(), Vec::new());
    for (symbol, parameters) in kernels {
        let named = symbols.iter().position(|known| known == symbol);
        let named = named.map(|index| request.names[index].clone());
        if let Some(name) = named.or_else(|| ptx::source_name(symbol))
            && parameters.iter().any(|p| p.is_pointer.is_none())
        {
            let name = name.trim_start().trim_start_matches('&');
            let pointers = format!("hip_nvidia::pointers<decltype(&{name})>");
            questions.push(format!("hip_nvidia::show<{pointers}>"));
            asked.push(parameters);
        }
    }
    (!asked.is_empty()).then_some(())?;
    let target = request.target.as_ref()?.replace("sm_", "compute_");
    let answers = run(request, &questions, format!("-arch={target}")).ok()?;
    for (parameters, answer) in asked.into_iter().zip(&answers.symbols) {
        let bits: u64 = answer
            .split_once("ILy")?
            .1
            .split('E')
            .next()?
            .parse()
            .ok()?;
        for (bit, parameter) in (0..u64::BITS).zip(parameters) {
            parameter.is_pointer = Some(bits >> bit & 1 == 1);
        }
    }
    Some(())
}

pub(super) fn compile(request: &Request) -> Result<Output, String> {
    let target = request.target.as_deref().unwrap_or_default();
    if !target.starts_with("sm_") {
        return Err(format!(
            "error: the nvidia platform compiles for targets such as sm_90, not '{target}'"
        ));
    }
    let program = run(request, &request.names, format!("-arch={target}"))?;
    let mut kernels = ptx::kernels(&program.ptx()?).ok_or("NVRTC's PTX cannot be read")?;
    find_pointers(request, &program.symbols, &mut kernels);
    Ok(Output {
        code: container::wrap(super::TAG, target, &kernels, &program.cubin()?),
        symbols: program.symbols.clone(),
        log: program.log()?,
    })
}
