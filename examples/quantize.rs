//! Quantises a linear layer to each small format, multiplies by it, and prints size and error.
//!
//! `quantize FILE.safetensors TENSOR` takes the weights from a model. With no arguments they are
//! generated, and `--large` generates more. The inputs are random, and are quantised alike.
#![forbid(unsafe_code)]

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::process::ExitCode;

use ndarray::Array2;
use rocm::hip::quantize::{self, Fp8Flavor, MxMatrix, Narrow};
use rocm::hip::{Device, Matrix, bf16, f16};
use rocm::hipblaslt::{BlasLt, Matmul, Number};
use rocm::lowp::{self, MxElement};
use rocm::reference::matmul::Fused;
use rocm::reference::{check_close, sample};
use safetensors::Dtype;
use safetensors::tensor::Metadata;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: quantize [FILE.safetensors TENSOR | --large]";
/// The rows of the inputs.
const TOKENS: usize = 16;
/// The format's own limit on its header.
const LONGEST_HEADER: u64 = 100_000_000;

/// Reads one matrix, and no other data, from a file of any size.
fn read_weights(path: &Path, name: &str) -> Outcome<Array2<f32>> {
    let mut file = File::open(path)?;
    let file_len = file.metadata()?.len();
    let mut prefix = Vec::new();
    file.by_ref().take(8).read_to_end(&mut prefix)?;
    let header_len = <[u8; 8]>::try_from(prefix).map(u64::from_le_bytes).ok();
    let header_len = (header_len.filter(|&len| len <= LONGEST_HEADER && len + 8 <= file_len))
        .ok_or("this is not a safetensors file, or it is cut short")?;
    let mut header = vec![0; header_len as usize];
    file.read_exact(&mut header)?;
    let header: Metadata = serde_json::from_slice(&header)
        .map_err(|error| format!("this is not a valid safetensors file: {error}"))?;

    let Some(info) = header.info(name) else {
        let tensors = header.tensors();
        let matrices = tensors.iter().filter(|(_, info)| info.shape.len() == 2);
        let mut names: Vec<_> = matrices
            .map(|(name, _)| name.escape_debug().to_string())
            .collect();
        names.sort();
        let listing: String = names.iter().flat_map(|name| ["\n  ", name]).collect();
        return Err(format!(
            "there is no tensor {name:?}; it has {} matrices{listing}",
            names.len()
        )
        .into());
    };
    let &[rows @ (1..), columns @ (1..)] = info.shape.as_slice() else {
        return Err(format!(
            "{name:?} has the shape {:?}, but a layer is a matrix",
            info.shape
        )
        .into());
    };
    let decode: fn(&[u8]) -> f32 = match info.dtype {
        Dtype::F32 => |it| f32::from_le_bytes([it[0], it[1], it[2], it[3]]),
        Dtype::F16 => |it| f16::from_le_bytes([it[0], it[1]]).to_f32(),
        Dtype::BF16 => |it| bf16::from_le_bytes([it[0], it[1]]).to_f32(),
        other => return Err(format!("{name:?} holds {other:?}, not F32, F16 or BF16").into()),
    };
    let (start, end) = info.data_offsets;
    if end as u64 > file_len - 8 - header_len {
        return Err(format!("the file is cut short, before the end of {name:?}").into());
    }
    let mut bytes = vec![0; end - start];
    file.seek(SeekFrom::Start(8 + header_len + start as u64))?;
    file.read_exact(&mut bytes)?;
    let values: Vec<_> = bytes
        .chunks_exact(info.dtype.bitsize() / 8)
        .map(decode)
        .collect();
    if !values.iter().all(|value| value.is_finite()) {
        return Err(format!("{name:?} holds NaN or infinity").into());
    }
    Ok(Array2::from_shape_vec((rows, columns), values)?)
}

/// Values with a bell-shaped distribution.
fn random(rows: usize, columns: usize, seed: u64) -> Array2<f32> {
    let uniform = |part| sample::matrix::<f32>(rows, columns, 3 * seed + part);
    uniform(0) + uniform(1) + uniform(2)
}

/// The error's root mean square, as a percentage of that of the exact values.
fn error(found: &Array2<f64>, exact: &Array2<f64>) -> f64 {
    let wrong = (found - exact).pow2().sum();
    if wrong == 0.0 {
        0.0
    } else {
        100.0 * (wrong / exact.pow2().sum()).sqrt()
    }
}

/// `y = x * weightsᵀ`.
struct Layer {
    context: BlasLt,
    /// The inputs and the weights.
    operands: [Matrix<f32>; 2],
    weights: Array2<f64>,
    exact: Array2<f64>,
}

impl Layer {
    fn zeros<T: Number>(&self, operand: usize) -> rocm::Result<Matrix<T>> {
        let [rows, columns] = self.operands[operand].shape();
        Matrix::zeros(self.context.stream(), rows, columns)
    }

    fn result(&self) -> rocm::Result<Matrix<f32>> {
        Matrix::zeros(self.context.stream(), TOKENS, self.weights.nrows())
    }

    fn download<T: Number + Into<f32>>(&self, matrix: &Matrix<T>) -> rocm::Result<Array2<f64>> {
        Ok(matrix
            .download(self.context.stream())?
            .mapv(|value| value.into().into()))
    }

    fn print(&self, format: &str, bytes: usize, weights: &Array2<f64>, y: &Array2<f64>, how: &str) {
        let bits = 8.0 * bytes as f64 / weights.len() as f64;
        let (in_weights, in_result) = (error(weights, &self.weights), error(y, &self.exact));
        println!("{format:<16}{bytes:>10}{bits:>7.2}{in_weights:>13.3}%{in_result:>13.3}%  {how}");
    }

    fn in_bf16(&self) -> Outcome<()> {
        let (mut x, mut weights, mut y) = (self.zeros(0)?, self.zeros(1)?, self.result()?);
        for (wide, narrow) in self.operands.iter().zip([&mut x, &mut weights]) {
            self.context
                .stream()
                .map(wide, narrow, |value| value.cast::<bf16>())?;
        }
        self.context.run(Matmul::new(&x, weights.t(), &mut y))?;
        let (x, weights, y) = (
            self.download(&x)?,
            self.download(&weights)?,
            self.download(&y)?,
        );
        check_close(&y, &Fused::product(&x, weights.t()).stored::<f32>())?;
        self.print("bf16", 2 * weights.len(), &weights, &y, "native");
        Ok(())
    }

    /// With one scale for each operand.
    fn in_fp8<E: Number + Narrow + Into<f32>>(&self) -> Outcome<()> {
        let stream = self.context.stream();
        let (mut x, mut weights, mut y) =
            (self.zeros::<E>(0)?, self.zeros::<E>(1)?, self.result()?);
        let mut scales = [stream.zeros(1)?, stream.zeros(1)?];
        quantize::quantize_per_tensor(stream, &self.operands[0], &mut x, &mut scales[0])?;
        quantize::quantize_per_tensor(stream, &self.operands[1], &mut weights, &mut scales[1])?;
        let name = E::FORMAT.name();
        match self
            .context
            .run(Matmul::new(&x, weights.t(), &mut y).scales(&scales[0], &scales[1]))
        {
            Err(error) if error.kind() == rocm::ErrorKind::Unsupported => {
                println!("{name:<16}no kernel for this type and shape on this GPU");
                return Ok(());
            }
            other => other?,
        }
        let x = self.download(&x)? * f64::from(stream.download(&scales[0])?[0]);
        let weights = self.download(&weights)? * f64::from(stream.download(&scales[1])?[0]);
        // FP8 units may sum in as few as 14 bits, so the bounds for f32 do not apply.
        let (y, exact) = (self.download(&y)?, x.dot(&weights.t()));
        let bounds = x.abs().dot(&weights.t().abs()) / 512.0 + f64::from(f32::MIN_POSITIVE);
        check_close(
            &y,
            &rocm::reference::Expected::new(exact.mapv(Into::into), bounds),
        )?;
        self.print(
            name,
            weights.len() + size_of::<f32>(),
            &weights,
            &y,
            "native",
        );
        Ok(())
    }

    fn in_mx<E: MxElement>(&self) -> Outcome<()> {
        let stream = self.context.stream();
        let x = MxMatrix::<E>::quantize(stream, &self.operands[0])?;
        let weights = MxMatrix::<E>::quantize(stream, &self.operands[1])?;
        let mut y = self.result()?;
        let mut plan = self.context.plan_mx(&x, &weights, &y)?;
        plan.run(&x, &weights, &mut y)?;

        let bytes = weights.element_bytes().len() + weights.scale_bytes().len();
        let values = |matrix: &MxMatrix<E>| -> Outcome<Array2<f64>> {
            let shape = (matrix.rows(), matrix.columns());
            Ok(
                Array2::from_shape_vec(shape, matrix.download(stream)?.dequantize())?
                    .mapv(f64::from),
            )
        };
        let (x, weights, y) = (values(&x)?, values(&weights)?, self.download(&y)?);
        check_close(&y, &Fused::product(&x, weights.t()).stored::<f32>())?;
        let name = format!("MX {}", E::FORMAT.name());
        self.print(
            &name,
            bytes,
            &weights,
            &y,
            &format!("{:?}", plan.path()).to_lowercase(),
        );
        Ok(())
    }
}

fn run(arguments: &[OsString]) -> Outcome<()> {
    let weights = match arguments {
        [] => random(32, 128, 1),
        [option] if option == "--large" => random(4096, 4096, 1),
        [option] if option == "--help" || option == "-h" => {
            println!("{USAGE}");
            return Ok(());
        }
        [path, name] => read_weights(path.as_ref(), &name.to_string_lossy())
            .map_err(|error| format!("{}: {error}", path.display()))?,
        _ => return Err(USAGE.into()),
    };
    rocm::platform::allow_cpu_fallback();
    let stream = Device::best()?.new_stream()?;
    let x = random(TOKENS, weights.ncols(), 2);
    let operands = [
        Matrix::upload(&stream, &x)?,
        Matrix::upload(&stream, &weights)?,
    ];
    let weights = weights.mapv(f64::from);
    let exact = x.mapv(f64::from).dot(&weights.t());
    let layer = Layer {
        context: BlasLt::new(&stream)?,
        operands,
        weights,
        exact,
    };

    let (rows, columns) = layer.weights.dim();
    println!(
        "{rows}x{columns} weights and {TOKENS} random inputs, on {}",
        stream.device()
    );
    println!("format               bytes   bits  weight error  result error  product");
    layer.in_bf16()?;
    match stream.device().properties().fp8() {
        Some(Fp8Flavor::Fnuz) => {
            layer.in_fp8::<lowp::F8E4M3Fnuz>()?;
            layer.in_fp8::<lowp::F8E5M2Fnuz>()?;
        }
        _ => {
            layer.in_fp8::<lowp::F8E4M3>()?;
            layer.in_fp8::<lowp::F8E5M2>()?;
        }
    }
    layer.in_mx::<lowp::MxInt8>()?;
    layer.in_mx::<lowp::F8E4M3>()?;
    layer.in_mx::<lowp::F8E5M2>()?;
    layer.in_mx::<lowp::F6E2M3>()?;
    layer.in_mx::<lowp::F6E3M2>()?;
    layer.in_mx::<lowp::F4E2M1>()
}

fn main() -> ExitCode {
    match run(&Vec::from_iter(std::env::args_os().skip(1))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("quantize: {error}");
            ExitCode::FAILURE
        }
    }
}
