//! Hard inputs, judged by NumPy.

use hip::map::{Float, Number};
use hip::{Complex, Complex64};
use rocm_reference::hard::{Structure, Values};
use rocm_reference::{Scalar, ndarray::Array1};
use testkit::{Outcome, Test, numpy};

use crate::support::stream;

pub(crate) fn tests() -> Vec<Test> {
    vec![
        Test::new("hard::quotients::c32", quotients::<f32>),
        Test::new("hard::quotients::c64", quotients::<f64>),
        Test::new("hard::matrices_have_the_rank_that_they_claim", ranks),
        Test::new("hard::the_judge_can_fail", the_judge_can_fail),
    ]
}

/// Eight values of each family.
fn some<T: Scalar>(families: impl IntoIterator<Item = Values>, seed: u64) -> Vec<T> {
    let arrays = families.into_iter().map(|family| family.array(8, seed));
    arrays.flat_map(Array1::into_iter).collect()
}

fn quotients<R: Float>() -> Outcome
where
    Complex<R>: Number + Scalar,
{
    let stream = stream()?;
    let [mut a, mut b] = [1, 2].map(|seed| some::<Complex<R>>(Values::FINITE, seed));
    a.push(Scalar::narrow(Complex64::new(3e-24, 4e-24)));
    b.push(Scalar::narrow(1e-24));
    let above = hip::Matrix::from_slice(&stream, [a.len(), 1], &a)?;
    let mut ratios = hip::Matrix::zeros(&stream, a.len(), b.len())?;
    stream.map((&above, &stream.upload(&b)?), &mut ratios, |(a, b)| a / b)?;
    let ratios = stream.download(&ratios)?;
    numpy!(ratios, a, b; "
        want = (a[:, None] / b).ravel()
        close(ratios, want, 4 * u * abs(want))")
}

fn ranks() -> Outcome {
    for family in Structure::all() {
        for (rows, columns) in [(1, 1), (2, 2), (3, 40), (40, 3), (33, 33), (130, 130)] {
            let a = family.matrix::<Complex64>(rows, columns, 5);
            numpy!(a, full = Structure::FULL_RANK.contains(&family); "
                assert (np.linalg.matrix_rank(double(a)) == min(a.shape)) == full
                assert not full or np.linalg.cond(double(a)) < 10")?;
        }
    }
    Ok(())
}

fn the_judge_can_fail() -> Outcome {
    numpy!(x = f32::INFINITY; "close(x, 2 * largest)")?;
    for (x, want) in [
        (1.001, "1"),
        (f32::NAN, "1"),
        (1.0, "np.nan"),
        (f32::MAX, "np.inf"),
        (f32::INFINITY, "largest / 2"),
        (f32::NEG_INFINITY, "2 * largest"),
    ] {
        let verdict = numpy!(x; format!("close(x, {want}, 1e-4)"));
        assert!(
            format!("{verdict:?}").contains("are wrong"),
            "{x} passes for {want}"
        );
    }
    Ok(())
}
