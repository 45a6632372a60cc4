//! The methods that reduce.

use super::program::Op;
use super::reducer::sealed::Values as _;
use super::reduction::{Destination, Reduction};
use super::scalar::Type;
use super::space::{Operand, Role};
use super::tape::{self, Trace};
use super::{ArgMax, ArgMin, Inputs, Max, Min, Number, Ordered, Outputs, Reducer, Sum, Values};
use crate::queue::guards;
use crate::{Error, ErrorKind, Result, Stream, TensorView};
use guards::refuse_during_capture;

/// Records the four sections of a reduction, up to the final state.
fn record<I: Inputs, V, R: Reducer<V>>(
    reducer: R,
    inputs: &I,
    function: impl FnOnce(I::Values) -> V,
) -> Result<(Trace, R::State)> {
    let trace = Trace::begin()?;
    let end_section = |state: R::State| {
        state.for_each(|field, ty, value| _ = tape::push(Op::Yield(field), ty, &[value]));
        trace.next_section();
    };
    let state =
        |side: fn(u8) -> Op| R::State::build(&trace, |field, ty| tape::push(side(field), ty, &[]));
    end_section(R::lift(&trace, function(inputs.load(&trace))));
    end_section(reducer.identity());
    end_section(reducer.combine(state(Op::Left), state(Op::Right)));
    let last = state(Op::Left);
    Ok((trace, last))
}

/// Whether the low bytes of `total`, read as a `ty`, have its value.
fn fits(total: u64, ty: Type) -> bool {
    let spare = 64 - 8 * ty.size();
    match ty {
        Type::I8 | Type::I16 | Type::I32 => {
            (total << spare).cast_signed() >> spare == total.cast_signed()
        }
        _ => total << spare >> spare == total,
    }
}

fn overflow(outcome: &str, ty: Type) -> Error {
    let ty = format!("{ty:?}").to_lowercase();
    Error::new(ErrorKind::Overflow, format_args!("the sum {outcome} {ty}"))
        .with_hint("add in a wider type, as in reduce(Sum, &x, |x| x.cast::<i64>())")
}

impl Stream {
    /// Combines what `function` makes of each element of `inputs`, and waits for the result.
    ///
    /// The inputs are broadcast to each other by NumPy's rules. The same shapes and strides on
    /// the same device are always combined in the same order, so the result is reproducible.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let (x, y) = (stream.upload(&[1.0f32, 2.0])?, stream.upload(&[3.0f32, 4.0])?);
    /// assert_eq!(stream.reduce(hip::map::Sum, (&x, &y), |(x, y)| x * y)?, 11.0);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::map`]; if `reducer` needs a value and there is none; if an integer sum does
    /// not fit its type; during graph capture.
    pub fn reduce<I: Inputs, V, R: Reducer<V>>(
        &self,
        reducer: R,
        inputs: I,
        function: impl FnOnce(I::Values) -> V,
    ) -> Result<<R::Output as Values>::Host> {
        refuse_during_capture("reducing to a value on the host")
            .map_err(|error| error.with_hint("keep it on the device with reduce_into"))?;
        let (trace, state) = record(reducer, &inputs, function)?;
        let store = |_, ty, value| tape::store(Operand::single(Role::Output, ty), value);
        match R::NARROWED_TO {
            Some(_) => state.for_each(store),
            None => R::finish(state).for_each(store),
        }
        let mut words = Default::default();
        let destination = Destination::Host(&mut words);
        Reduction::new(None, R::ACCEPTS_EMPTY).launch(self, trace, &inputs, destination)?;
        match R::NARROWED_TO {
            Some(ty) if !fits(words[0][0], ty) => Err(overflow("does not fit", ty)),
            _ => Ok(R::Output::read(&words)),
        }
    }

    /// As [`Self::reduce`], but leaves the result in `outputs`, of one element each, and does not
    /// wait. A graph can capture it.
    ///
    /// # Errors
    /// As for [`Self::map`]; if `reducer` needs a value and there is none; for a [`Sum`] of 8- or
    /// 16-bit integers, whose overflow could not be reported.
    pub fn reduce_into<I: Inputs, V, R: Reducer<V>>(
        &self,
        reducer: R,
        inputs: I,
        outputs: impl Outputs<Values = R::Output>,
        function: impl FnOnce(I::Values) -> V,
    ) -> Result<()> {
        self.reduce_on_device(reducer, None, inputs, outputs, function)
    }

    /// As [`Self::reduce_into`], but along `axis` alone. The outputs have the inputs' shape, with
    /// that axis left out or of length one.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let scores = hip::Matrix::from_slice(&stream, [2, 3], &[1, 7, 3, 9, 2, 4])?;
    /// let mut best = stream.zeros(2)?;
    /// stream.reduce_axis(hip::map::ArgMax, 1, &scores, &mut best, |score| score)?;
    /// assert_eq!(stream.download(&best)?, [1, 0]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Also if there is no such axis.
    pub fn reduce_axis<I: Inputs, V, R: Reducer<V>>(
        &self,
        reducer: R,
        axis: usize,
        inputs: I,
        outputs: impl Outputs<Values = R::Output>,
        function: impl FnOnce(I::Values) -> V,
    ) -> Result<()> {
        self.reduce_on_device(reducer, Some(axis), inputs, outputs, function)
    }

    fn reduce_on_device<I: Inputs, V, R: Reducer<V>>(
        &self,
        reducer: R,
        axis: Option<usize>,
        inputs: I,
        outputs: impl Outputs<Values = R::Output>,
        function: impl FnOnce(I::Values) -> V,
    ) -> Result<()> {
        if let Some(ty) = R::NARROWED_TO.filter(|ty| ty.size() < 4) {
            return Err(overflow("stays on the device, and could overflow", ty));
        }
        let (trace, state) = record(reducer, &inputs, function)?;
        outputs.store(&trace, R::finish(state));
        let reduction = Reduction::new(axis, R::ACCEPTS_EMPTY);
        reduction.launch(self, trace, &(inputs, outputs), Destination::Device)
    }
}

macro_rules! shortcuts {
    ($($method:ident $reducer:ident: $bound:ident -> $result:ty),*) => {
        impl Stream {$(
            #[doc = concat!("Reduces all of `array` with [`", stringify!($reducer), "`], and waits for the result.")]
            ///
            /// # Errors
            /// As for [`Self::reduce`].
            pub fn $method<'a, T: $bound, const N: usize>(
                &self,
                array: impl Into<TensorView<'a, T, N>>,
            ) -> Result<$result> {
                self.reduce($reducer, array.into(), |element| element)
            }
        )*}
    };
}

shortcuts! {
    sum Sum: Number -> T,
    min Min: Ordered -> T,
    max Max: Ordered -> T,
    argmin ArgMin: Ordered -> usize,
    argmax ArgMax: Ordered -> usize
}
