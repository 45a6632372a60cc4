//! Running totals, of whole rows or of their segments.

use crate::map::axes::PerRow;
use crate::map::program::{Builtin, Op};
use crate::map::reducer::{refuse_narrow_sum, sealed};
use crate::map::row::ROW;
use crate::map::tape::{self, Trace};
use crate::map::values::{SEAL, Seal};
use crate::map::{
    Bits, Expr, Inputs, NewArrays, Outputs, Ranked, Reducer, Row, Type, Values, tiling,
};
use crate::{Result, Stream};

fn choose<S: Values>(condition: Expr<bool>, then: S, otherwise: S) -> S {
    then.zip_fields(SEAL, otherwise, &mut |then, otherwise| {
        tape::push(Op::Select, then.ty, &[condition.value, then, otherwise])
    })
}

/// For scans, a reducer that starts again at each head. Its result is whether there has been a head,
/// or for an integer `H` how many, and the unfinished state of the last segment.
pub(super) struct Segmented<R>(pub(super) R);

impl<H: Bits, V, R: Reducer<V>> Reducer<(Expr<H>, V)> for Segmented<R> {
    type Output = (Expr<H>, R::State);

    fn finish(_: Seal, state: Self::State) -> Self::Output {
        state
    }
}

impl<H: Bits, V, R: Reducer<V>> sealed::Reducer<(Expr<H>, V)> for Segmented<R> {
    type State = (Expr<H>, R::State);
    const ACCEPTS_EMPTY: bool = R::ACCEPTS_EMPTY;

    fn lift(seal: Seal, (heads, value): (Expr<H>, V)) -> Self::State {
        let state = R::lift(seal, value);
        refuse_narrow_sum::<V, R>(state);
        (heads, state)
    }

    fn identity(&self, seal: Seal, like: Self::State) -> Self::State {
        (Expr::zero(), self.0.identity(seal, like.1))
    }

    fn combine(self, seal: Seal, left: Self::State, right: Self::State) -> Self::State {
        let (add, goes_on) = match H::TYPE {
            Type::Bool => (Builtin::Or, right.0.unary(Builtin::Not)),
            _ => (Builtin::Add, right.0.binary(Builtin::Equal, Expr::zero())),
        };
        let joined = self.0.combine(seal, left.1, right.1);
        (
            left.0.binary(add, right.0),
            choose(goes_on, joined, right.1),
        )
    }
}

impl Row {
    /// As [`Self::scan`], but starts again at each element for which `is_head` holds.
    pub fn segmented_scan<V, R: Reducer<V>>(
        &self,
        reducer: R,
        is_head: Expr<bool>,
        value: V,
    ) -> R::Output {
        R::finish(SEAL, self.scan(Segmented(reducer), (is_head, value)).1)
    }

    /// As [`Self::segmented_scan`], without this element. A head gets the reducer's identity.
    pub fn exclusive_segmented_scan<V: Copy, R: Reducer<V>>(
        &self,
        reducer: R,
        is_head: Expr<bool>,
        value: V,
    ) -> R::Output {
        let identity = reducer.identity(SEAL, R::lift(SEAL, value));
        let (_, before) = self.exclusive_scan(Segmented(reducer), (is_head, value));
        R::finish(SEAL, choose(is_head, identity, before))
    }
}

macro_rules! scans {
    ($(
        $(#[$doc:meta])* $name:ident, $new:ident: $item:ty, |$pattern:pat_param| ($($argument:ident),*),
        $inputs:literal, $closure:literal => $result:literal;
    )*) => {
        impl Stream {$(
            $(#[$doc])*
            ///
            /// ```
            /// # fn main() -> hip::Result<()> {
            /// # hip::platform::allow_cpu_fallback();
            /// # let stream = hip::Device::best()?.new_stream()?;
            #[doc = concat!("let (x, mut sums) = (stream.upload(&", $inputs, ")?, stream.zeros(4)?);")]
            #[doc = concat!("stream.", stringify!($name), "(hip::map::Sum, None, &x, &mut sums, ", $closure, ")?;")]
            #[doc = concat!("assert_eq!(stream.download(&sums)?, ", $result, ");")]
            /// # Ok(()) }
            /// ```
            ///
            /// # Errors
            /// As for [`Self::map`]; if there is no such axis; for a [`Sum`](crate::map::Sum) of 8- or
            /// 16-bit integers.
            pub fn $name<I: Inputs, V: Copy, R: Reducer<V>>(
                &self,
                reducer: R,
                axis: impl Into<Option<usize>>,
                inputs: I,
                outputs: impl Outputs<Values = R::Output>,
                function: impl FnOnce(I::Values) -> $item,
            ) -> Result<()> {
                let (axes, trace) = (axis.into().into(), Trace::begin()?);
                let $pattern = function(inputs.load(&trace));
                outputs.store(&trace, ROW.$name(reducer, $($argument),*));
                tiling::launch(self, trace, axes, PerRow::All, &(inputs, outputs))
            }

            #[doc = concat!("As [`Self::", stringify!($name), "`], into new arrays.")]
            ///
            /// ```
            /// # fn main() -> hip::Result<()> {
            /// # hip::platform::allow_cpu_fallback();
            /// # let stream = hip::Device::best()?.new_stream()?;
            #[doc = concat!("let x = stream.upload(&", $inputs, ")?;")]
            #[doc = concat!("let sums = stream.", stringify!($new), "(hip::map::Sum, None, &x, ", $closure, ")?;")]
            #[doc = concat!("assert_eq!(stream.download(&sums)?, ", $result, ");")]
            /// # Ok(()) }
            /// ```
            ///
            /// # Errors
            /// Also as for [`Self::map_new`].
            pub fn $new<I: Ranked<N>, V: Copy, R: Reducer<V, Output: NewArrays<N>>, const N: usize>(
                &self,
                reducer: R,
                axis: impl Into<Option<usize>>,
                inputs: I,
                function: impl FnOnce(I::Values) -> $item,
            ) -> Result<<R::Output as NewArrays<N>>::Arrays> {
                self.rows_new(axis.into().into(), inputs, |row, inputs| {
                    let $pattern = function(inputs);
                    row.$name(reducer, $($argument),*)
                })
            }
        )*}
    };
}

scans! {
    /// Sets each element of `outputs` to the combination of what `function` makes of the `inputs`
    /// there and at all earlier indices along `axis`. With `None` it goes through the whole array in
    /// row-major order.
    ///
    /// The outputs have the inputs' shape. The values keep their order, so a
    /// [`Fold`](crate::map::Fold) need not be commutative.
    #[doc(alias = "cumsum", alias = "inclusive_scan", alias = "prefix_sum")]
    scan, scan_new: V, |value| (value),
    "[3, 1, 4, 1]", "|x| x" => "[3, 4, 8, 9]";

    /// As [`Self::scan`], but each result leaves its own element out. The first is the reducer's
    /// identity.
    exclusive_scan, exclusive_scan_new: V, |value| (value),
    "[3, 1, 4, 1]", "|x| x" => "[0, 3, 4, 8]";

    /// As [`Self::scan`], but `function` gives `(is_head, value)`, and the scan starts again at each
    /// head.
    segmented_scan, segmented_scan_new: (Expr<bool>, V), |(is_head, value)| (is_head, value),
    "[3, 1, 40, 1]", "|x| (x.ge(10), x)" => "[3, 4, 40, 41]";

    /// As [`Self::segmented_scan`], but each result leaves its own element out. A head gets the
    /// reducer's identity.
    exclusive_segmented_scan, exclusive_segmented_scan_new: (Expr<bool>, V), |(is_head, value)| (is_head, value),
    "[3, 1, 40, 1]", "|x| (x.ge(10), x)" => "[0, 3, 0, 40]";
}
