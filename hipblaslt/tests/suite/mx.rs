//! Products of MX matrices, by both paths.

use hip::quantize::{MxMatrix, Wide};
use hip::{ErrorKind, Matrix, Stream, bf16, f16};
use hipblaslt::{BlasLt, Float, MxPath};
use lowp::{F4E2M1, F6E2M3, F6E3M2, F8E4M3, F8E5M2, MxElement, MxInt8};
use ndarray::{Array2, Order};
use rocm_reference::matmul::Fused;
use rocm_reference::{Layout, check_close, sample};
use testkit::{Failure, Outcome, Test, assert_error};

use crate::case::{Laid, Real, columns, context, rows};

pub(crate) fn tests() -> Vec<Test> {
    let mut tests = testkit::tests![
        dequantized,
        graph_replay,
        operands_must_be_the_plans,
        native_needs_gfx950
    ];
    let posed = testkit::tests![native_in_every_mix, native_falls_back, native_graph_replay];
    tests.extend(
        posed
            .into_iter()
            .map(|test| test.cpu_only().env("ROCM_RS_CPU_DEVICES", "gfx950")),
    );
    tests
}

/// A matrix whose neighbouring blocks have different scales, and its values.
fn quantized<E: MxElement>(
    stream: &Stream,
    (rows, k): (usize, usize),
    seed: u64,
) -> Result<(MxMatrix<E>, Array2<f64>), Failure> {
    let mut values = sample::matrix::<f32>(rows, k, seed);
    for ((row, column), value) in values.indexed_iter_mut() {
        *value *= 2f32.powi(((row + 2 * (column / 32)) % 5) as i32 - 2);
    }
    let host = lowp::MxMatrix::<E>::quantize(values.as_slice().ok_or("not dense")?, rows, k)?;
    let exact = Array2::from_shape_vec((rows, k), host.dequantize())?.mapv(f64::from);
    Ok((MxMatrix::upload(stream, &host)?, exact))
}

/// Checks a product into a result that held NaN, and gives the path that was chosen.
fn check<A: MxElement, B: MxElement, D: Real + Float + Wide>(
    context: &BlasLt,
    (m, n, k): (usize, usize, usize),
    layout: Layout,
) -> Result<MxPath, Failure> {
    let stream = context.stream();
    let (a, exact_a) = quantized::<A>(stream, (m, k), 1)?;
    let (b, exact_b) = quantized::<B>(stream, (n, k), 2)?;
    let mut d = Laid::new(
        stream,
        &Array2::from_elem((m, n), <D as Real>::from_f64(f64::NAN)),
        layout,
    )?;
    let plan = context.plan_mx(&a, &b, d.view()?)?;
    plan.run(&a, &b, d.view_mut()?)?;
    check_close(
        &d.read(stream)?,
        &D::expect(&Fused::product(&exact_a, exact_b.t())),
    )?;
    Ok(plan.path())
}

fn dequantized() -> Outcome {
    let (_, context) = context()?;
    let paths = [
        check::<F8E4M3, F4E2M1, f32>(&context, (5, 7, 70), rows())?,
        check::<F8E4M3, F4E2M1, f32>(&context, (5, 7, 0), rows())?,
        check::<F6E2M3, F8E5M2, bf16>(&context, (8, 24, 64), columns())?,
        check::<MxInt8, F6E3M2, f16>(&context, (3, 8, 33), Layout::new(Order::RowMajor, 3, 1))?,
    ];
    assert_eq!(paths, [MxPath::Dequantized; 4]);
    Ok(())
}

fn native_with<A: MxElement>(context: &BlasLt) -> Outcome {
    let paths = [
        check::<A, F8E4M3, f32>(context, (16, 32, 128), rows())?,
        check::<A, F8E5M2, f32>(context, (32, 16, 256), columns())?,
        check::<A, F6E2M3, bf16>(context, (16, 32, 128), columns())?,
        check::<A, F6E3M2, f16>(context, (16, 32, 100), rows())?,
        check::<A, F4E2M1, f32>(context, (16, 32, 128), rows())?,
    ];
    assert_eq!(paths, [MxPath::Native; 5]);
    Ok(())
}

fn native_in_every_mix() -> Outcome {
    let (_, context) = context()?;
    native_with::<F8E4M3>(&context)?;
    native_with::<F8E5M2>(&context)?;
    native_with::<F6E2M3>(&context)?;
    native_with::<F6E3M2>(&context)?;
    native_with::<F4E2M1>(&context)
}

fn native_falls_back() -> Outcome {
    let (_, context) = context()?;
    let paths = [
        check::<F4E2M1, F4E2M1, f32>(&context, (15, 16, 128), rows())?,
        check::<F4E2M1, F4E2M1, f32>(&context, (16, 16, 96), rows())?,
        check::<F4E2M1, F4E2M1, f32>(&context, (16, 16, 128), Layout::new(Order::RowMajor, 16, 0))?,
        check::<F4E2M1, MxInt8, f32>(&context, (16, 16, 128), rows())?,
    ];
    assert_eq!(paths, [MxPath::Dequantized; 4]);
    // A build without the MX kernels refuses in its heuristics.
    rocm_cpu::fail_call("hipblasLtMatmulAlgoGetHeuristic", 0, 3);
    assert_eq!(
        check::<F4E2M1, F4E2M1, f32>(&context, (16, 16, 128), rows())?,
        MxPath::Dequantized
    );
    Ok(())
}

fn native_needs_gfx950() -> Outcome {
    let (stream, context) = context()?;
    let (a, d) = (
        MxMatrix::<F4E2M1>::zeros(&stream, 16, 96)?,
        Matrix::<f32>::zeros(&stream, 16, 16)?,
    );
    let reason = if stream.device().properties().has_mx() {
        "k of 128"
    } else {
        "needs gfx950"
    };
    let demanded = context.plan_mx_by(MxPath::Native, &a, &a, &d);
    assert_error(
        demanded,
        ErrorKind::Unsupported,
        &[reason, "MxPath::Dequantized"],
    );
    Ok(())
}

fn replay(path: MxPath) -> Outcome {
    let (stream, context) = context()?;
    let mut a = MxMatrix::<F4E2M1>::zeros(&stream, 16, 128)?;
    let mut d = Matrix::<f32>::zeros(&stream, 16, 16)?;
    let plan = context.plan_mx_by(path, &a, &a, &d)?;
    let graph = stream.capture(|| plan.run(&a, &a, &mut d))?;
    drop(plan);
    let threes = Matrix::from_slice(&stream, [16, 128], &[3f32; 16 * 128])?;
    a.requantize(&stream, &threes, lowp::ScaleRule::Ocp)?;
    graph.replay(&stream)?;
    assert_eq!(stream.download(&d)?, [9.0 * 128.0; 256]);
    Ok(())
}

fn graph_replay() -> Outcome {
    replay(MxPath::Dequantized)
}

fn native_graph_replay() -> Outcome {
    replay(MxPath::Native)
}

fn operands_must_be_the_plans() -> Outcome {
    let (stream, context) = context()?;
    let zeros = |rows, k| MxMatrix::<F8E4M3>::zeros(&stream, rows, k);
    let (a, short, mut d) = (
        zeros(16, 128)?,
        zeros(16, 127)?,
        Matrix::<f32>::zeros(&stream, 16, 16)?,
    );
    assert_error(
        context.plan_mx(&a, &short, &d),
        ErrorKind::ShapeMismatch,
        &["16x128", "16x127"],
    );
    let plan = context.plan_mx(&a, &a, &d)?;
    assert_error(
        plan.run(&short, &short, &mut d),
        ErrorKind::ShapeMismatch,
        &["the plan is for"],
    );
    assert_error(
        plan.run(&a, &a, d.t_mut()),
        ErrorKind::ShapeMismatch,
        &["the plan is for"],
    );
    Ok(())
}
