//! Products that go to a new array, in memory that held NaN.

use hip::{ErrorKind, Matrix, Stream, Tensor, f16};
use hipblaslt::{Activation, Matmul};
use ndarray::{Axis, s};
use rocm_reference::sample;
use testkit::{Outcome, Test, assert_error};

use crate::case::context;

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![layers_and_batches, no_terms_give_zeros, misuse]
}

/// Leaves a dropped buffer of set bits for `product` to reuse, and checks its result.
#[track_caller]
fn check<const N: usize>(
    stream: &Stream,
    (shape, expected): ([usize; N], &[f32]),
    product: impl FnOnce() -> hip::Result<Tensor<f16, N>>,
) -> Outcome {
    let dirty = stream.full(expected.len(), u16::MAX)?.as_raw();
    let result = product()?;
    assert_eq!(result.as_raw().cast(), dirty, "the memory is not reused");
    assert_eq!(result.shape(), shape);
    let actual = stream.download(&result)?.into_iter().map(f32::from);
    assert_eq!(Vec::from_iter(actual), expected);
    Ok(())
}

fn layers_and_batches() -> Outcome {
    let (stream, context) = context()?;
    let host = sample::integers::<f32>(32, 16, 4, 1);
    let x = Matrix::upload(&stream, &host.mapv(f16::from_f32))?;
    let (weights, bias) = (x.slice(..16, ..)?, stream.full(16, f16::ONE)?);
    let layer = || {
        let product = Matmul::product(&x, weights.t());
        product.bias(&bias).activation(Activation::Relu)
    };
    let plan = context.plan(&layer())?;
    let sums = host.dot(&host.slice(s![..16, ..]).t());
    let expected = Vec::from_iter(sums.iter().map(|sum| (sum + 1.0).max(0.0)));
    check(&stream, ([32, 16], &expected), || plan.run_new(layer()))?;

    let halves = x.view().reshape([2, 16, 16])?;
    let squares = Matmul::product(halves, halves.transpose()).alpha(2.0);
    let plan = context.plan(&squares)?;
    let on_host = host.axis_chunks_iter(Axis(0), 16);
    let expected = Vec::from_iter(on_host.flat_map(|half| 2.0 * half.dot(&half.t())));
    check(&stream, ([2, 16, 16], &expected), || plan.run_new(squares))
}

fn no_terms_give_zeros() -> Outcome {
    let (stream, context) = context()?;
    let a = Matrix::<f16>::zeros(&stream, 3, 0)?;
    check(&stream, ([3, 3], &[0.0; 9]), || {
        context.run_new(Matmul::product(&a, a.t()).activation(Activation::Gelu))
    })
}

fn misuse() -> Outcome {
    use ErrorKind::{InvalidArgument, ShapeMismatch, Unsupported};
    let (stream, context) = context()?;
    let (a, mut d) = (
        Matrix::<f16>::zeros(&stream, 4, 4)?,
        Matrix::<f16>::zeros(&stream, 4, 4)?,
    );
    let product = || Matmul::product(&a, a.t());
    let plan = context.plan(&product())?;
    assert_error(plan.run(product()), InvalidArgument, &["run_new"]);
    let own = plan.run_new(Matmul::new(&a, a.t(), &mut d));
    assert_error(own, InvalidArgument, &["Matmul::product"]);
    let added = plan.run_new(product().accumulate(1.0));
    assert_error(added, InvalidArgument, &["accumulate"]);
    let other = plan.run_new(Matmul::product(&a, &a));
    assert_error(other, ShapeMismatch, &["the plan is for"]);

    let (empty, bias) = (a.slice(.., ..0)?, stream.zeros::<f16>(4)?);
    let no_terms = || Matmul::product(empty, empty.transpose());
    for matmul in [no_terms().bias(&bias), no_terms().plus(1.0, &a)] {
        assert_error(context.run_new(matmul), Unsupported, &["sums of nothing"]);
    }
    Ok(())
}
