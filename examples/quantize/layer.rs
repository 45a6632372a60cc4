//! A linear layer in each small format. Its operands and its product are checked on the host.

use ndarray::Array2;
use rocm::hip::quantize::{self, Fp8Flavor, MxMatrix, Narrow};
use rocm::hip::{Buffer, Matrix, Stream, bf16};
use rocm::hipblaslt::{BlasLt, Matmul, Number};
use rocm::lowp::{self, MxElement};
use rocm::reference::matmul::Fused;
use rocm::reference::{Expected, check_close};

use crate::Outcome;

/// The error's root mean square, as a percentage of that of the exact values.
fn error(found: &Array2<f64>, exact: &Array2<f64>) -> f64 {
    let wrong = (found - exact).pow2().sum();
    if wrong == 0.0 {
        0.0
    } else {
        100.0 * (wrong / exact.pow2().sum()).sqrt()
    }
}

/// The device's quantisers give the host's very bits.
fn check_same<T: PartialEq>(on_device: T, on_host: T) -> Outcome {
    if on_device != on_host {
        return Err("the device quantises differently from the host".into());
    }
    Ok(())
}

/// The inputs or the weights. Each method gives a narrow copy, and the values that it stands for.
struct Operand {
    on_device: Matrix<f32>,
    on_host: Vec<f32>,
}

impl Operand {
    fn new(stream: &Stream, values: &Array2<f32>) -> Outcome<Self> {
        let on_host = values.flatten().to_vec();
        let on_device = Matrix::from_slice(stream, values.dim().into(), &on_host)?;
        Ok(Self { on_device, on_host })
    }

    fn widen<T: Into<f32>>(&self, values: Vec<T>) -> Outcome<Array2<f64>> {
        let values = values.into_iter().map(|value| value.into().into());
        Ok(Array2::from_shape_vec(
            self.on_device.shape(),
            values.collect(),
        )?)
    }

    fn in_bf16(&self, stream: &Stream) -> Outcome<(Matrix<bf16>, Array2<f64>)> {
        let narrow = stream.map_new(&self.on_device, |value| value.cast::<bf16>())?;

        let expected = Vec::from_iter(self.on_host.iter().copied().map(bf16::from_f32));
        check_same(&stream.download(&narrow)?, &expected)?;
        Ok((narrow, self.widen(expected)?))
    }

    /// With one scale.
    fn in_fp8<E: Narrow + Into<f32>>(
        &self,
        stream: &Stream,
    ) -> Outcome<(Matrix<E>, Buffer<f32>, Array2<f64>)> {
        let [rows, columns] = self.on_device.shape();
        let (mut codes, mut scale) = (Matrix::zeros(stream, rows, columns)?, stream.zeros(1)?);
        quantize::quantize_per_tensor(stream, &self.on_device, &mut codes, &mut scale)?;

        let mut expected = vec![E::default(); self.on_host.len()];
        let factor = lowp::quantize_per_tensor(&self.on_host, &mut expected)?;
        check_same(&stream.download(&codes)?, &expected)?;
        check_same(stream.download(&scale)?[0], factor)?;
        Ok((codes, scale, self.widen(expected)? * f64::from(factor)))
    }

    fn in_mx<E: MxElement>(&self, stream: &Stream) -> Outcome<(MxMatrix<E>, Array2<f64>)> {
        let blocks = MxMatrix::quantize(stream, &self.on_device)?;

        let expected = lowp::MxMatrix::quantize(&self.on_host, blocks.rows(), blocks.columns())?;
        check_same(&blocks.download(stream)?, &expected)?;
        Ok((blocks, self.widen(expected.dequantize())?))
    }
}

/// `y = x * weightsᵀ`.
pub(crate) struct Layer {
    context: BlasLt,
    x: Operand,
    weights: Operand,
    exact_weights: Array2<f64>,
    exact_y: Array2<f64>,
}

impl Layer {
    pub(crate) fn new(stream: &Stream, x: &Array2<f32>, weights: &Array2<f32>) -> Outcome<Self> {
        let exact_weights = weights.mapv(f64::from);
        Ok(Self {
            context: BlasLt::new(stream)?,
            x: Operand::new(stream, x)?,
            weights: Operand::new(stream, weights)?,
            exact_y: x.mapv(f64::from).dot(&exact_weights.t()),
            exact_weights,
        })
    }

    /// Prints a line for each format.
    pub(crate) fn compare_formats(&self) -> Outcome {
        println!("format               bytes   bits  weight error  result error  product");
        self.in_bf16()?;
        match self.context.stream().device().properties().fp8() {
            Some(Fp8Flavor::Fnuz) => {
                self.in_fp8::<lowp::F8E4M3Fnuz>()?;
                self.in_fp8::<lowp::F8E5M2Fnuz>()?;
            }
            _ => {
                self.in_fp8::<lowp::F8E4M3>()?;
                self.in_fp8::<lowp::F8E5M2>()?;
            }
        }
        self.in_mx::<lowp::MxInt8>()?;
        self.in_mx::<lowp::F8E4M3>()?;
        self.in_mx::<lowp::F8E5M2>()?;
        self.in_mx::<lowp::F6E2M3>()?;
        self.in_mx::<lowp::F6E3M2>()?;
        self.in_mx::<lowp::F4E2M1>()
    }

    /// A result of NaN, so that an element that is never written fails its check.
    fn result(&self) -> rocm::Result<Matrix<f32>> {
        let (stream, (rows, columns)) = (self.context.stream(), self.exact_y.dim());
        let mut y = Matrix::zeros(stream, rows, columns)?;
        stream.fill(&mut y, f32::NAN).map(|()| y)
    }

    fn print(&self, format: &str, bytes: usize, weights: &Array2<f64>, y: &Array2<f32>, how: &str) {
        let bits = 8.0 * bytes as f64 / weights.len() as f64;
        let in_weights = error(weights, &self.exact_weights);
        let in_result = error(&y.mapv(f64::from), &self.exact_y);
        println!("{format:<16}{bytes:>10}{bits:>7.2}{in_weights:>13.3}%{in_result:>13.3}%  {how}");
    }

    fn in_bf16(&self) -> Outcome {
        let (stream, mut y) = (self.context.stream(), self.result()?);
        let (a, x) = self.x.in_bf16(stream)?;
        let (b, weights) = self.weights.in_bf16(stream)?;
        self.context.run(Matmul::new(&a, b.t(), &mut y))?;

        let y = y.download(stream)?;
        check_close(&y, &Fused::product(&x, weights.t()).stored::<f32>())?;
        self.print("bf16", 2 * weights.len(), &weights, &y, "native");
        Ok(())
    }

    fn in_fp8<E: Number + Narrow + Into<f32>>(&self) -> Outcome {
        let (stream, mut y, name) = (self.context.stream(), self.result()?, E::FORMAT.name());
        let (a, a_scale, x) = self.x.in_fp8::<E>(stream)?;
        let (b, b_scale, weights) = self.weights.in_fp8::<E>(stream)?;
        let product = Matmul::new(&a, b.t(), &mut y).scales(&a_scale, &b_scale);
        match self.context.run(product) {
            Err(error) if error.kind() == rocm::ErrorKind::Unsupported => {
                println!("{name:<16}no kernel for this type and shape on this GPU");
                return Ok(());
            }
            other => other?,
        }

        // FP8 units may sum in as few as 14 bits, so the bounds for f32 do not apply.
        let (y, exact) = (y.download(stream)?, x.dot(&weights.t()));
        let bounds = x.abs().dot(&weights.t().abs()) / 512.0 + f64::from(f32::MIN_POSITIVE);
        check_close(&y, &Expected::new(exact.mapv(Into::into), bounds))?;
        let bytes = weights.len() + size_of::<f32>();
        self.print(name, bytes, &weights, &y, "native");
        Ok(())
    }

    fn in_mx<E: MxElement>(&self) -> Outcome {
        let (stream, mut y) = (self.context.stream(), self.result()?);
        let (a, x) = self.x.in_mx::<E>(stream)?;
        let (b, weights) = self.weights.in_mx::<E>(stream)?;
        let plan = self.context.plan_mx(&a, &b, &y)?;
        plan.run(&a, &b, &mut y)?;

        let y = y.download(stream)?;
        check_close(&y, &Fused::product(&x, weights.t()).stored::<f32>())?;
        let name = format!("MX {}", E::FORMAT.name());
        let bytes = b.element_bytes().len() + b.scale_bytes().len();
        let how = format!("{:?}", plan.path()).to_lowercase();
        self.print(&name, bytes, &weights, &y, &how);
        Ok(())
    }
}
