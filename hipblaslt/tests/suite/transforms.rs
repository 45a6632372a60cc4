//! Changing layouts.

use hip::{ErrorKind, Matrix, bf16, f16};
use ndarray::{Array2, arr0};
use rocm_reference::matmul::Fused;
use rocm_reference::{check_close, strategy};
use testkit::{Outcome, Test, assert_error};

use crate::case::{Laid, Real, context, values};
use crate::plans::{assert_filled, filled};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![between_any_layouts, graph_replay, shapes_must_agree]
}

fn check<T: Real + hipblaslt::Float>(context: &hipblaslt::BlasLt) -> Outcome {
    let stream = context.stream();
    let layouts = [strategy::layout(), strategy::layout(), strategy::layout()];
    let cases = ((1..24usize, 1..24usize), layouts, proptest::bool::ANY);
    testkit::property(
        if testkit::under_runner() { 8 } else { 32 },
        cases,
        |(shape, layouts, sum)| {
            let [a, b, c] = [0, 1, 2]
                .map(|i| Laid::new(stream, &values::<T>(shape, i as u64, false), layouts[i]));
            let (a, b, mut c) = (a?, b?, c?);
            let mut expected = Fused::product(&a.before, &Array2::eye(shape.1)).times(&arr0(1.5));
            if sum {
                context.transform_sum(1.5, a.view()?, -0.5, b.view()?, c.view_mut()?)?;
                expected = expected.plus(&(b.before * -0.5));
            } else {
                context.transform(1.5, a.view()?, c.view_mut()?)?;
            }
            Ok(check_close(&c.read(stream)?, &T::expect(&expected))?)
        },
    )
}

fn between_any_layouts() -> Outcome {
    let (_, context) = context()?;
    check::<f32>(&context)?;
    check::<f16>(&context)?;
    check::<bf16>(&context)
}

fn graph_replay() -> Outcome {
    let (stream, context) = context()?;
    let (mut a, mut c) = (filled(&stream, 1.0)?, filled(&stream, 0.0)?);
    let graph = stream.capture(|| context.transform(3.0, a.t(), &mut c))?;
    stream.fill(&mut a, f16::from_f32(2.0))?;
    graph.replay(&stream)?;
    assert_filled(&stream, &c, 6.0)
}

fn shapes_must_agree() -> Outcome {
    let (stream, context) = context()?;
    let (a, mut c) = (
        Matrix::<f32>::zeros(&stream, 2, 3)?,
        Matrix::zeros(&stream, 3, 2)?,
    );
    assert_error(
        context.transform(1.0, &a, &mut c),
        ErrorKind::ShapeMismatch,
        &["2x3", "3x2"],
    );
    let sum = context.transform_sum(1.0, a.t(), 1.0, &a, &mut c);
    assert_error(sum, ErrorKind::ShapeMismatch, &["2x3", "3x2"]);
    Ok(())
}
