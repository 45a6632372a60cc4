//! The gradients of group norm, as maps and reductions.

use hip::map::{Expr, Fold, Reducer};
use hip::{Result, Slice, SliceMut};

use crate::Number;
use crate::call::Call;
use crate::layout::Form;

type Pair = (Expr<f32>, Expr<f32>);

fn sums() -> impl Reducer<Pair, Output = Pair> {
    Fold::new((0.0, 0.0), |a: Pair, b: Pair| (a.0 + b.0, a.1 + b.1))
}

impl Call<'_> {
    /// Of `[x, dy, scale, mean, inverse deviation]` into `[dx, dscale, dbias]`, where `lengths`
    /// are the images, groups, channels in a group, and elements in a channel.
    pub(super) fn groups_backward<T: Number>(
        &mut self,
        lengths: [usize; 4],
        [x, dy, scale, mean, inverse]: [Slice<'_, u8>; 5],
        [mut dx, mut dscale, mut dbias]: [SliceMut<'_, u8>; 3],
    ) -> Result<()> {
        let (stream, [images, groups, channels, area]) = (self.stream(), lengths);
        let (by_channel, by_group) = ([1, groups, channels, 1], [images, groups, 1, 1]);
        let form = Form::<T, 4>::row_major();
        let (x, dy) = (
            form.wrap(x.cast()?, lengths)?,
            form.wrap(dy.cast()?, lengths)?,
        );
        let scale = form.wrap(scale.cast()?, by_channel)?;
        let (mean, inverse) = (
            form.wrap(mean.cast()?, by_group)?,
            form.wrap(inverse.cast()?, by_group)?,
        );
        let mut gradients = (
            form.wrap(dx.as_slice_mut().cast()?, lengths)?,
            form.wrap(dscale.as_slice_mut().cast()?, by_channel)?,
            form.wrap(dbias.as_slice_mut().cast()?, by_channel)?,
        );
        self.check_reach(&mut gradients.0)?;
        let mut pair = |shape| -> Result<_> {
            let form = Form::<f32, 4>::row_major();
            Ok([self.temporary(shape, form)?, self.temporary(shape, form)?])
        };
        let widen = |operand: Expr<T>| operand.cast::<f32>();

        // Each channel of each image: the sums of dy times the normalised x, and of dy.
        let [mut moments, mut totals] = pair([images, groups, channels, 1])?;
        let outputs = (&mut moments, &mut totals);
        stream.reduce_axis(sums(), 3, [x, dy, mean, inverse], outputs, |operands| {
            let [x, dy, mean, inverse] = operands.map(widen);
            (dy * ((x - mean) * inverse), dy)
        })?;
        let planes = (moments.view(), totals.view());

        let [mut moment, mut total] = pair(by_group)?;
        let outputs = (&mut moment, &mut total);
        stream.reduce_axis(
            sums(),
            2,
            (planes, scale),
            outputs,
            |((moment, total), scale)| (moment * widen(scale), total * widen(scale)),
        )?;

        let [mut by_scale, mut by_bias] = pair(by_channel)?;
        stream.reduce_axis(sums(), 0, planes, (&mut by_scale, &mut by_bias), |pair| {
            pair
        })?;
        let (dx, dscale, dbias) = gradients;
        stream.map([&by_scale, &by_bias], [dscale, dbias], |sums| {
            sums.map(|sum| sum.cast())
        })?;

        let size = (channels * area) as f32;
        let inputs = ([x, dy, scale, mean, inverse], &moment, &total);
        stream.map(inputs, dx, |(operands, moment, total)| {
            let [x, dy, scale, mean, inverse] = operands.map(widen);
            let normal = (x - mean) * inverse;
            ((dy * scale - (total + normal * moment) / size) * inverse).cast()
        })
    }
}
