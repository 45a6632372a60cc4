//! Results that are computed in parts.

use hip::{Batch, ErrorKind, Matrix, MatrixViewMut, bf16, f16};
use hipblaslt::{Activation, Matmul, Sums};
use lowp::F8E4M3Fnuz as F8;
use rocm_core::{Platform, platform};
use testkit::{Outcome, Test, assert_error};

use crate::case::{Case, Extra, columns, context, rows};

/// More rows or columns than one part has.
const LONG: usize = 65_540;
const MATMUL: &str = "hipblasLtMatmul";

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        isolated(three_hundred_thousand_rows),
        cpu_only(every_operand_is_split),
        cpu_only(a_long_batch),
        cpu_only(no_part_spans_2_gib),
        cpu_only(native_mx_is_not_split).env("ROCM_RS_CPU_DEVICES", "gfx950"),
    ]
}

fn three_hundred_thousand_rows() -> Outcome {
    const M: usize = 300_000;
    let (stream, context) = context()?;
    let on_cpu = platform::current()?.platform() == Platform::Cpu;
    let n = if on_cpu { 1 } else { 16 };
    let ramp = |step| Vec::from_iter((0..M * n).map(|it| f16::from((it % 61 * step) as u8)));
    let twice = Vec::from_iter((0..n * n).map(|it| f16::from(2 * u8::from(it / n == it % n))));
    let a = Matrix::from_slice(&stream, [M, n], &ramp(1))?;
    let b = Matrix::from_slice(&stream, [n, n], &twice)?;
    let mut d = Matrix::<f16>::zeros(&stream, M, n)?;
    let matmul = Matmul::new(&a, b.t(), &mut d);
    let plan = context.plan(&matmul)?;
    stream.capture(|| plan.run(matmul))?.replay(&stream)?;
    assert!(stream.download(&d)? == ramp(2));
    assert!(!on_cpu || rocm_cpu::calls(MATMUL) == 5);
    Ok(())
}

fn every_operand_is_split() -> Outcome {
    use Extra::*;
    let (_, context) = context()?;
    let case = |shape, d, extras: &[Extra]| Case {
        shape,
        layouts: [rows(), columns(), d],
        alpha: 0.75,
        extras: extras.to_vec(),
    };
    let (tall, wide) = ((LONG, 1, 1), (1, LONG, 1));
    let forward = [Plus(0.5), Bias, AuxOutput, Apply(Activation::Gelu)];
    case(wide, rows(), &forward).check::<f16, f16, f16, f16>(&context)?;
    let backward = [GeluGradient, Gradient(Sums::ColumnsOfD)];
    case(tall, rows(), &backward).check::<f32, f32, f32, f32>(&context)?;
    case(tall, columns(), &[OuterScales, Bias]).check::<F8, F8, bf16, f32>(&context)?;
    case(wide, rows(), &[Scales, Amax]).check::<F8, F8, F8, f32>(&context)?;
    assert_eq!(rocm_cpu::calls(MATMUL), 8);
    Ok(())
}

fn a_long_batch() -> Outcome {
    let (stream, context) = context()?;
    let (a, mut d) = (
        Matrix::<f32>::zeros(&stream, 1, 1)?,
        Batch::<f32>::zeros(&stream, LONG, 1, 1)?,
    );
    let a = a.broadcast([LONG, 1, 1])?;
    context.plan(&Matmul::new(a, a, &mut d))?;
    // The two parts differ in length, so each has its own search.
    assert_eq!(rocm_cpu::calls("hipblasLtMatmulAlgoGetHeuristic"), 2);
    Ok(())
}

fn no_part_spans_2_gib() -> Outcome {
    const LEAD: usize = 1 << 28;
    let (stream, context) = context()?;
    let a = Matrix::from_slice(&stream, [3, 1], &[1.0f32, 2.0, 3.0])?;
    // SAFETY: only the elements that the product writes are read.
    let mut memory = unsafe { stream.uninit::<f32>(2 * LEAD + 3) }?;
    let d = MatrixViewMut::with_strides(memory.as_slice_mut(), [3, 3], [LEAD as isize, 1])?;
    context.run(Matmul::new(&a, a.t(), d))?;
    assert_eq!(stream.download(memory.slice(2 * LEAD..)?)?, [3.0, 6.0, 9.0]);
    assert_eq!(rocm_cpu::calls(MATMUL), 2);
    Ok(())
}

fn native_mx_is_not_split() -> Outcome {
    let (stream, context) = context()?;
    let zeros = |rows| hip::quantize::MxMatrix::<lowp::F4E2M1>::zeros(&stream, rows, 128);
    let (a, b, d) = (
        zeros(65_552)?,
        zeros(16)?,
        Matrix::<f32>::zeros(&stream, 65_552, 16)?,
    );
    let native = context.plan_mx_by(hipblaslt::MxPath::Native, &a, &b, &d);
    assert_error(
        native,
        ErrorKind::Unsupported,
        &["too large", "Dequantized"],
    );
    Ok(())
}
