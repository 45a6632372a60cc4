//! Tries the CUDA C++ of the `candle-kernels` crate, as `cargo xtask cudarc-suite` does.
//!
//! `candle_kernels compile FOLDER [NAME]...` compiles each file, or those named, for gfx942, and
//! `candle_kernels softmax FOLDER` checks the softmax kernels on the first device.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use cudarc::driver::{CudaContext, CudaModule, DeviceRepr, LaunchConfig, PushKernelArg};
use cudarc::hip::bf16;
use cudarc::hip::kernel::CodeObject;
use cudarc::nvrtc::{CompileOptions, Ptx, compile_ptx_with_opts};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// The files that must compile, with kernels for both 16-bit floats.
const REQUIRED: [&str; 8] = [
    "affine", "binary", "cast", "fill", "indexing", "reduce", "ternary", "unary",
];

fn compile(folder: &Path, name: &str, arch: Option<&'static str>) -> Result<Ptx> {
    let options = CompileOptions {
        include_paths: vec![folder.display().to_string()],
        name: Some(name.to_owned()),
        arch,
        ..Default::default()
    };
    let source = std::fs::read_to_string(folder.join(format!("{name}.cu")))?;
    Ok(compile_ptx_with_opts(source, options)?)
}

/// The numbers of all kernels, of those for f16, and of those for bf16.
fn count_kernels(folder: &Path, name: &str) -> Result<[usize; 3]> {
    let ptx = compile(folder, name, Some("gfx942"))?;
    let code = CodeObject::from_bytes(ptx.as_bytes().unwrap_or_default())?;
    Ok(["", "_f16", "_bf16"].map(|part| {
        code.kernels()
            .filter(|kernel| kernel.contains(part))
            .count()
    }))
}

fn compile_all(folder: &Path, wanted: &[String]) -> Result {
    let (mut names, mut missing) = (Vec::new(), REQUIRED.to_vec());
    for entry in std::fs::read_dir(folder)? {
        names.extend(
            entry?
                .file_name()
                .to_string_lossy()
                .strip_suffix(".cu")
                .map(str::to_owned),
        );
    }
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|part| name.contains(part));
    missing.retain(|name| is_wanted(name));
    names.retain(|name| is_wanted(name));
    if names.is_empty() {
        return Err(format!("no file has one of {wanted:?} in its name").into());
    }
    names.sort_by_key(|name| (!REQUIRED.contains(&&**name), name.clone()));
    for name in names {
        let start = Instant::now();
        match count_kernels(folder, &name) {
            Ok([all, half, bfloat]) => {
                let seconds = start.elapsed().as_secs();
                println!(
                    "compiled  {name}.cu: {all} kernels, {half} f16, {bfloat} bf16 ({seconds} s)"
                );
                missing.retain(|&required| required != name || half == 0 || bfloat == 0);
            }
            Err(error) => {
                let text = error.to_string();
                let first = text.lines().find(|line| line.contains("error:"));
                // hiprtc's temporary folder says nothing.
                let first = first.map_or(&*text, |line| {
                    line.rsplit_once("/input/").map_or(line, |it| it.1)
                });
                println!(
                    "FAILED    {name}.cu: {}",
                    if missing.contains(&&*name) {
                        &text
                    } else {
                        first
                    }
                );
            }
        }
    }
    match missing.is_empty() {
        true => Ok(()),
        false => Err(format!("these files lack kernels: {missing:?}").into()),
    }
}

/// Checks a kernel for elements whose roundings each have the relative error `epsilon`.
fn check_softmax<T: DeviceRepr + Copy + Into<f64>>(
    module: &std::sync::Arc<CudaModule>,
    name: &str,
    round: fn(f32) -> T,
    epsilon: f64,
) -> Result {
    const COLUMNS: usize = 70;
    let stream = CudaContext::new(0)?.default_stream();
    // Multiples of 1/8 below 8, whose differences are exact.
    let values: Vec<T> = (0..4 * COLUMNS)
        .map(|i| round(((i * 37 + i / COLUMNS) % 61) as f32 / 8.0))
        .collect();
    let (input, function) = (stream.clone_htod(&values)?, module.load_function(name)?);
    let mut output = input.try_clone()?;
    // As candle launches it: a warp for each row.
    let config = LaunchConfig {
        grid_dim: (4, 1, 1),
        block_dim: (1, 32, 1),
        shared_mem_bytes: 0,
    };
    let mut launch = stream.launch_builder(&function);
    launch.arg(&input).arg(&mut output).arg(&(COLUMNS as i32));
    // SAFETY: the kernel reads and writes 4 rows of that many elements.
    unsafe { launch.launch(config) }?;

    // A result has 2 `exp`s of 2 roundings each, and 2 more roundings, beside those of the sum.
    let bound = 6.0 * epsilon + 9.0 * f64::from(f32::EPSILON) / 2.0;
    let mut worst = 0.0f64;
    for (row, found) in values
        .chunks(COLUMNS)
        .zip(stream.clone_dtoh(&output)?.chunks(COLUMNS))
    {
        let sum: f64 = row.iter().map(|&x| x.into().exp()).sum();
        for (&x, &found) in row.iter().zip(found) {
            let error = (found.into() * sum / x.into().exp() - 1.0).abs();
            if error.is_nan() || error > bound {
                return Err(
                    format!("{name} is off by {error:e}, past the bound of {bound:e}").into(),
                );
            }
            worst = worst.max(error);
        }
    }
    println!("passed    {name}: relative error {worst:.1e}, within {bound:.1e}");
    Ok(())
}

fn softmax(folder: &Path) -> Result {
    let module = CudaContext::new(0)?.load_module(compile(folder, "reduce", None)?)?;
    check_softmax(&module, "softmax_f32", |x| x, f64::from(f32::EPSILON) / 2.0)?;
    check_softmax(
        &module,
        "softmax_bf16",
        bf16::from_f32,
        f64::from(bf16::EPSILON) / 2.0,
    )
}

fn main() -> Result {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [task, folder, wanted @ ..] if task == "compile" => {
            compile_all(&std::path::absolute(folder)?, wanted)
        }
        [task, folder, ..] if task == "softmax" => softmax(&std::path::absolute(folder)?),
        _ => Err("usage: candle_kernels compile|softmax FOLDER".into()),
    }
}
