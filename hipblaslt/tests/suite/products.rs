//! Plain products: types, layouts and batches.

use hip::{Batch, Matrix, bf16, f16};
use hipblaslt::{Activation, Matmul};
use ndarray::{Array2, Axis};
use proptest::prelude::*;
use rocm_reference::{check_close, gemm, sample, strategy};
use testkit::{Outcome, Test};

use crate::case::{Case, Extra, Real, check_layers, context};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        f32_in_any_layout,
        f16_in_any_layout,
        bf16_in_any_layout,
        halves_into_f32,
        tf32,
        int8,
        int8_saturates_after_relu,
        batches,
        beta_zero_ignores_nan,
        empty_results,
    ]
}

fn any_layout<T: Real>() -> Outcome {
    let (_, context) = context()?;
    let layouts = [strategy::layout(), strategy::layout(), strategy::layout()];
    let addends = prop_oneof![
        Just(vec![]),
        Just(vec![Extra::Plus(-1.5)]),
        Just(vec![Extra::Accumulate(0.5)]),
    ];
    let cases = (
        (1..40usize, 1..40usize, 1..40usize),
        layouts,
        -2.0..2.0f32,
        addends,
    );
    let count = if testkit::under_runner() { 4 } else { 48 };
    testkit::property(count, cases, |(shape, layouts, alpha, extras)| {
        Case {
            shape,
            layouts,
            alpha,
            extras,
        }
        .check::<T, T, T, f32>(&context)
        .map(drop)
    })
}

fn f32_in_any_layout() -> Outcome {
    any_layout::<f32>()
}

fn f16_in_any_layout() -> Outcome {
    any_layout::<f16>()
}

fn bf16_in_any_layout() -> Outcome {
    any_layout::<bf16>()
}

fn halves_into_f32() -> Outcome {
    let (_, context) = context()?;
    check_layers::<f16, f16, f32, f32>(&context, &[&[Extra::Plus(2.0)]])?;
    check_layers::<bf16, bf16, f32, f32>(&context, &[&[]])
}

fn tf32() -> Outcome {
    check_layers::<f32, f32, f32, f32>(&context()?.1, &[&[Extra::Tf32]])
}

fn integers(rows: usize, seed: u64) -> Array2<i8> {
    sample::integers::<f32>(rows, 32, 9, seed).mapv(|x| x as i8)
}

fn int8() -> Outcome {
    let (stream, context) = context()?;
    let (a, b) = (integers(16, 1), integers(24, 2));
    let (on_a, on_b) = (Matrix::upload(&stream, &a)?, Matrix::upload(&stream, &b)?);
    let mut d = Matrix::upload(&stream, &Array2::from_elem((16, 24), 1 << 25 | 1))?;
    context.run(Matmul::new(&on_a, on_b.t(), &mut d).accumulate(1))?;
    let product = a.mapv(i32::from).dot(&b.t().mapv(i32::from));
    assert_eq!(d.download(&stream)?, product + (1 << 25 | 1));
    Ok(())
}

fn int8_saturates_after_relu() -> Outcome {
    let (stream, context) = context()?;
    let (a, b) = (integers(16, 1), integers(24, 2));
    let (on_a, on_b) = (Matrix::upload(&stream, &a)?, Matrix::upload(&stream, &b)?);
    let mut d = Matrix::<i8>::zeros(&stream, 16, 24)?;
    context.run(
        Matmul::new(&on_a, on_b.t(), &mut d)
            .alpha(2)
            .activation(Activation::Relu),
    )?;
    let product = a.mapv(i32::from).dot(&b.t().mapv(i32::from)) * 2;
    assert!(product.iter().any(|&x| x > 127));
    assert_eq!(
        d.download(&stream)?,
        product.mapv(|x| x.clamp(0, 127) as i8)
    );
    Ok(())
}

fn batches() -> Outcome {
    let (stream, context) = context()?;
    let (a, b) = (
        sample::array::<f16, _>((3, 10, 16), 1),
        sample::matrix::<f16>(16, 8, 2),
    );
    let bias = sample::vector::<f16>(8, 3);
    let (on_a, on_b) = (Batch::upload(&stream, &a)?, Matrix::upload(&stream, &b)?);
    let on_bias = stream.upload(&bias.to_vec())?;
    let mut d = Batch::<f16>::zeros(&stream, 3, 10, 8)?;
    context.run(Matmul::new(&on_a, on_b.broadcast([3, 16, 8])?, &mut d).bias(&on_bias))?;
    let biases = bias.broadcast((10, 8)).ok_or("no broadcast")?;
    for (a, d) in a
        .axis_iter(Axis(0))
        .zip(d.download(&stream)?.axis_iter(Axis(0)))
    {
        check_close(d, &gemm(1.0, a, &b, 1.0, biases))?;
    }
    Ok(())
}

fn beta_zero_ignores_nan() -> Outcome {
    let (stream, context) = context()?;
    let a = Matrix::from_slice(&stream, [2, 2], &[1.0, 2.0, 3.0, 4.0].map(f16::from_f32))?;
    let mut d = Matrix::from_slice(&stream, [2, 2], &[f32::NAN; 4])?;
    context.run(Matmul::new(&a, &a, &mut d))?;
    assert_eq!(stream.download(&d)?, [7.0, 10.0, 15.0, 22.0]);
    Ok(())
}

fn empty_results() -> Outcome {
    let (stream, context) = context()?;
    let (a, b) = (
        Matrix::<f32>::zeros(&stream, 0, 4)?,
        Matrix::<f32>::zeros(&stream, 4, 3)?,
    );
    let mut d = Matrix::<f32>::zeros(&stream, 0, 3)?;
    let mut plan = context.plan(&Matmul::new(&a, &b, &mut d))?;
    plan.autotune(Matmul::new(&a, &b, &mut d), 4)?;
    assert!(plan.algorithms().is_empty());
    Ok(())
}
