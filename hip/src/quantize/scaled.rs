//! Quantisation with one `f32` scale for a tensor, or one for each row.

use super::{Narrow, Wide};
use crate::map::{Expr, Fold, Reducer};
use crate::{
    Error, ErrorKind, MatrixView, MatrixViewMut, Result, Slice, SliceMut, Stream, TensorView,
    TensorViewMut, VectorView, VectorViewMut,
};

/// Chooses a scale as [`lowp::quantize_per_tensor`] does, writes it to the one element of
/// `scale`, and quantises with it.
///
/// # Errors
/// If the shapes differ, or `scale` has not one element.
pub fn quantize_per_tensor<'a, W: Wide, E: Narrow, const N: usize>(
    stream: &Stream,
    values: impl Into<TensorView<'a, W, N>>,
    out: impl Into<TensorViewMut<'a, E, N>>,
    scale: impl Into<SliceMut<'a, f32>>,
) -> Result<()> {
    let (values, out, mut scale) = (values.into(), out.into(), scale.into());
    check(values.shape(), out.shape(), scale.len(), 1)?;
    stream.reduce_into(largest(), values, &mut scale, finite_magnitude)?;
    stream.update((), &mut scale, |(), amax| scale_for::<E>(amax))?;
    quantize_with_scale(stream, values, scale.as_slice(), out)
}

/// Quantises as [`lowp::quantize_with_scale`] does, with the one element of `scale`.
///
/// A scale that the host refuses divides as any other does, so a scale of zero saturates the
/// values, and one that is NaN makes them NaN.
///
/// # Errors
/// If the shapes differ, or `scale` has not one element.
pub fn quantize_with_scale<'a, W: Wide, E: Narrow, const N: usize>(
    stream: &Stream,
    values: impl Into<TensorView<'a, W, N>>,
    scale: impl Into<Slice<'a, f32>>,
    out: impl Into<TensorViewMut<'a, E, N>>,
) -> Result<()> {
    let (values, out, scale) = (values.into(), out.into(), VectorView::from(scale.into()));
    check(values.shape(), out.shape(), scale.len(), 1)?;
    stream.map((values, scale.reshape([])?), out, |(value, scale)| {
        // The reciprocal of a subnormal scale may overflow, so such a scale is multiplied up first.
        let lift = scale.abs().lt(f32::MIN_POSITIVE).select(16_777_216.0, 1.0);
        let value = value.cast::<f32>();
        saturated(value, value * (scale * lift).recip() * lift)
    })
}

/// Writes `element × scale`, as [`lowp::dequantize_per_tensor`] does.
///
/// # Errors
/// If the shapes differ, or `scale` has not one element.
pub fn dequantize_per_tensor<'a, E: Narrow, W: Wide, const N: usize>(
    stream: &Stream,
    elements: impl Into<TensorView<'a, E, N>>,
    scale: impl Into<Slice<'a, f32>>,
    out: impl Into<TensorViewMut<'a, W, N>>,
) -> Result<()> {
    let (elements, out, scale) = (elements.into(), out.into(), VectorView::from(scale.into()));
    check(elements.shape(), out.shape(), scale.len(), 1)?;
    stream.map((elements, scale.reshape([])?), out, dequantized)
}

/// Treats each row as [`quantize_per_tensor`] would, and writes the rows' scales.
///
/// # Errors
/// If the shapes differ, or there is not one scale for each row.
pub fn quantize_per_row<'a, W: Wide, E: Narrow>(
    stream: &Stream,
    values: impl Into<MatrixView<'a, W>>,
    out: impl Into<MatrixViewMut<'a, E>>,
    scales: impl Into<VectorViewMut<'a, f32>>,
) -> Result<()> {
    let (values, out, scales) = (values.into(), out.into(), scales.into());
    check(values.shape(), out.shape(), scales.len(), values.rows())?;
    if values.columns() == 0 {
        return stream.map((), scales, |()| scale_for::<E>(Expr::zero()));
    }
    stream.map_rows(values, (out, scales), |row, value| {
        let scale = scale_for::<E>(row.reduce(largest(), finite_magnitude(value)));
        // This scale brings every finite value into range, and a NaN keeps its sign.
        let value = value.cast::<f32>();
        let scaled = value.is_nan().select(value, value * scale.recip());
        (scaled.cast(), scale)
    })
}

/// Treats each row as [`dequantize_per_tensor`] would.
///
/// # Errors
/// If the shapes differ, or there is not one scale for each row.
pub fn dequantize_per_row<'a, E: Narrow, W: Wide>(
    stream: &Stream,
    elements: impl Into<MatrixView<'a, E>>,
    scales: impl Into<VectorView<'a, f32>>,
    out: impl Into<MatrixViewMut<'a, W>>,
) -> Result<()> {
    let (elements, out, scales) = (elements.into(), out.into(), scales.into());
    check(elements.shape(), out.shape(), scales.len(), elements.rows())?;
    stream.map((elements, scales.insert_axis::<2>(1)?), out, dequantized)
}

pub(super) fn check_shapes<const N: usize>(from: [usize; N], to: [usize; N]) -> Result<()> {
    if from == to {
        return Ok(());
    }
    let message = format_args!("the input has shape {from:?}, but the output {to:?}");
    Err(Error::new(ErrorKind::ShapeMismatch, message))
}

fn check<const N: usize>(
    from: [usize; N],
    to: [usize; N],
    scales: usize,
    needed: usize,
) -> Result<()> {
    if scales != needed {
        let message =
            format_args!("the number of scales is {scales}, but shape {from:?} needs {needed}");
        return Err(Error::new(ErrorKind::ShapeMismatch, message));
    }
    check_shapes(from, to)
}

fn largest() -> impl Reducer<Expr<f32>, Output = Expr<f32>> {
    Fold::new(0.0, |a: Expr<f32>, b| a.max(b))
}

fn finite_magnitude<W: Wide>(value: Expr<W>) -> Expr<f32> {
    let magnitude = value.cast::<f32>().abs();
    magnitude.is_finite().select(magnitude, 0.0)
}

fn scale_for<E: Narrow>(amax: Expr<f32>) -> Expr<f32> {
    let most = lowp::scale_for::<E>(f32::MAX);
    let scale = (amax / E::FORMAT.max()).clamp(f32::MIN_POSITIVE, most);
    amax.gt(0.0).select(scale, 1.0)
}

/// A finite value saturates, even if scaling it overflows.
fn saturated<E: Narrow>(value: Expr<f32>, scaled: Expr<f32>) -> Expr<E> {
    let max = E::FORMAT.max();
    let scaled = scaled.clamp(-max, max);
    value.is_finite().select(scaled, value).cast()
}

/// A NaN keeps its sign, which a product on some devices would lose.
fn dequantized<E: Narrow, W: Wide>((element, scale): (Expr<E>, Expr<f32>)) -> Expr<W> {
    let value = element.cast::<f32>();
    value.is_nan().select(value, value * scale).cast()
}
