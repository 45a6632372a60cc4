//! Moving scaled FP8 between the OCP and FNUZ flavours.

use lowp::Fp8;

use super::Narrow;
use super::scaled::check_shapes;
use crate::map::{Expr, Fold, Reducer};
use crate::{Error, ErrorKind, Result, Stream, TensorView, TensorViewMut};

/// Converts scaled FP8 to gfx942's flavour with no loss, as [`lowp::scaled_to_fnuz`] does.
///
/// It waits for the stream, to learn whether every value is kept.
///
/// # Errors
/// If the shapes differ, if a value would change, and during graph capture. Nothing is written then.
pub fn scaled_to_fnuz<'a, E: Narrow + Fp8<Fnuz: Narrow>, const N: usize, const M: usize>(
    stream: &Stream,
    elements: impl Into<TensorView<'a, E, N>>,
    scales: impl Into<TensorViewMut<'a, f32, M>>,
    out: impl Into<TensorViewMut<'a, E::Fnuz, N>>,
) -> Result<()> {
    rescale(stream, elements.into(), scales.into(), out.into())
}

/// The reverse of [`scaled_to_fnuz`], as [`lowp::scaled_to_ocp`] does it.
///
/// # Errors
/// As for [`scaled_to_fnuz`].
pub fn scaled_to_ocp<'a, E: Narrow + Fp8<Ocp: Narrow>, const N: usize, const M: usize>(
    stream: &Stream,
    elements: impl Into<TensorView<'a, E, N>>,
    scales: impl Into<TensorViewMut<'a, f32, M>>,
    out: impl Into<TensorViewMut<'a, E::Ocp, N>>,
) -> Result<()> {
    rescale(stream, elements.into(), scales.into(), out.into())
}

fn rescale<A: Narrow + Fp8, B: Narrow + Fp8, const N: usize, const M: usize>(
    stream: &Stream,
    elements: TensorView<'_, A, N>,
    scales: TensorViewMut<'_, f32, M>,
    out: TensorViewMut<'_, B, N>,
) -> Result<()> {
    check_shapes(elements.shape(), out.shape())?;
    let moved = |element: Expr<A>, factor: f32| (element.cast::<f32>() * factor).cast::<B>();
    for factor in lowp::flavor_factors::<A, B>() {
        let inverse = factor.recip();
        let keeps_element = |it: Expr<A>| is_same(it.cast(), moved(it, factor).cast() * inverse);
        let keeps_scale = |it| is_same(it, it * inverse * factor);
        if stream.reduce(all(), elements, keeps_element)?
            && stream.reduce(all(), scales.view(), keeps_scale)?
        {
            stream.map(elements, out, |element| moved(element, factor))?;
            return stream.update((), scales, |(), scale| scale * inverse);
        }
    }
    Err(Error::new(ErrorKind::InvalidArgument, lowp::inexact::<B>())
        .with_hint("a cast in Stream::map rounds them"))
}

fn is_same(before: Expr<f32>, after: Expr<f32>) -> Expr<bool> {
    before.eq(after) | before.is_nan()
}

fn all() -> impl Reducer<Expr<bool>, Output = Expr<bool>> {
    Fold::new(true, |a: Expr<bool>, b| a & b)
}
