//! Products that go to a new array, in memory that held NaN.

use hip::{Batch, ErrorKind, Matrix, Stream, Tensor, f16};
use hipblaslt::{Activation, Matmul};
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
    let values = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(f16::from_f32);
    let x = Matrix::from_slice(&stream, [3, 2], &values)?;
    let weights = x.slice(..2, ..)?;
    let bias = stream.upload(&[-10.0, 1.0].map(f16::from_f32))?;
    let layer = || {
        let product = Matmul::product(&x, weights.t());
        product.bias(&bias).activation(Activation::Relu)
    };
    let plan = context.plan(&layer())?;
    let expected = [0.0, 12.0, 1.0, 26.0, 7.0, 40.0];
    check(&stream, ([3, 2], &expected), || plan.run_new(layer()))?;

    let rows = Batch::from_slice(&stream, [3, 1, 2], &values)?;
    let squares = Matmul::product(&rows, rows.view().transpose()).alpha(2.0);
    let plan = context.plan(&squares)?;
    check(&stream, ([3, 1, 1], &[10.0, 50.0, 122.0]), || {
        plan.run_new(squares)
    })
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
