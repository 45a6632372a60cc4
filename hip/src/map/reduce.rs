//! The methods that reduce.

use super::axes::{Axes, Cut};
use super::fault::{MAX_FIELDS, overflow};
use super::fresh::{NewArrays, allocate};
use super::program::{Function, Op, Use};
use super::reducer::{self, for_fields, function, parameter};
use super::reduction::{Destination, Reduction};
use super::scalar::Type;
use super::space::{Operand, Role};
use super::tape::{self, Trace};
use super::values::SEAL;
use super::{
    ArgMax, ArgMin, Inputs, Max, Min, Number, Ordered, Outputs, Ranked, Reducer, Sum, Values,
};
use crate::queue::guards::refuse_during_capture;
use crate::{Result, Stream, TensorView};

/// Records a reduction of `value` whose result `store` gets.
fn record<V, R: Reducer<V>>(reducer: R, value: V, store: impl FnOnce(R::Output)) {
    let state = R::lift(SEAL, value);
    reducer::record(reducer, state);
    function(Function::Finish, || {
        store(R::finish(SEAL, parameter(Op::Left, state)))
    });
}

/// Whether the low bytes of `total`, read as a `ty`, have its value.
fn fits(total: u64, ty: Type) -> bool {
    let spare = 64 - 8 * ty.size();
    match ty.is_signed() {
        true => (total << spare).cast_signed() >> spare == total.cast_signed(),
        false => total << spare >> spare == total,
    }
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
        let trace = Trace::begin()?;
        // An integer sum is made and stored in 64 bits, and then checked.
        let is_checked = |ty: Type| R::ATOMIC == Some(Use::Add) && ty.is_integer();
        let state = for_fields(R::lift(SEAL, function(inputs.load(&trace))), |_, value| {
            value.cast(if is_checked(value.ty) {
                value.ty.widened()
            } else {
                value.ty
            })
        });
        reducer::record(reducer, state);
        self::function(Function::Finish, || {
            let total = parameter(Op::Left, state);
            let mut wide = [None; MAX_FIELDS];
            for_fields(total, |field, value| {
                wide[usize::from(field) % MAX_FIELDS] = is_checked(value.ty).then_some(value);
                value
            });
            for_fields(R::finish(SEAL, total), |field, value| {
                let stored = wide[usize::from(field) % MAX_FIELDS].unwrap_or(value);
                tape::store(Operand::single(Role::Output, stored.ty), stored);
                value
            });
        });
        let mut words = Default::default();
        let destination = Destination::Host(&mut words);
        Reduction::new(Axes::All, R::ACCEPTS_EMPTY).launch(self, trace, &inputs, destination)?;
        let (mut fields, mut overflowed) = (words.into_iter(), None);
        let result = R::Output::read(&mut |ty| {
            let words = fields.next().unwrap_or_default();
            overflowed = overflowed.or((is_checked(ty) && !fits(words[0], ty)).then_some(ty));
            words
        });
        overflowed.map_or(Ok(result), |ty| Err(overflow("does not fit", ty)))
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
        self.reduce_on_device(reducer, Axes::All, inputs, outputs, function)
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
        self.reduce_on_device(reducer, Axes::One(axis), inputs, outputs, function)
    }

    /// As [`Self::reduce_axis`], along several axes at once. The outputs leave them all out, or
    /// have them all with length one.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let images = hip::Tensor::from_slice(&stream, [2, 2, 2], &[1, 2, 3, 4, 5, 6, 7, 8])?;
    /// let mut channels = stream.zeros(2)?;
    /// stream.reduce_axes(hip::map::Sum, &[0, 2], &images, &mut channels, |x| x)?;
    /// assert_eq!(stream.download(&channels)?, [14, 22]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Also if an axis is named twice.
    pub fn reduce_axes<I: Inputs, V, R: Reducer<V>>(
        &self,
        reducer: R,
        axes: &[usize],
        inputs: I,
        outputs: impl Outputs<Values = R::Output>,
        function: impl FnOnce(I::Values) -> V,
    ) -> Result<()> {
        self.reduce_on_device(reducer, Axes::These(axes), inputs, outputs, function)
    }

    /// As [`Self::reduce_axes`], into new arrays. They keep `axes` with length one, so they
    /// broadcast against the inputs.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let x = hip::Matrix::from_slice(&stream, [2, 2], &[1, 2, 3, 4])?;
    /// let (sums, squares) = stream.reduce_new(hip::map::Sum, &[1], &x, |x| (x, x * x))?;
    /// assert_eq!((sums.shape(), stream.download(&squares)?), ([2, 1], vec![5, 25]));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::reduce_axes`] and [`Self::map_new`].
    pub fn reduce_new<I: Ranked<N>, V, R: Reducer<V, Output: NewArrays<N>>, const N: usize>(
        &self,
        reducer: R,
        axes: &[usize],
        inputs: I,
        function: impl FnOnce(I::Values) -> V,
    ) -> Result<<R::Output as NewArrays<N>>::Arrays> {
        let (trace, axes) = (Trace::begin()?, Axes::These(axes));
        let value = function(inputs.load(&trace));
        let shape = Cut::new(trace.shape()?, axes)?.result_shape();
        // SAFETY: the reduction stores every element, and the arrays are dropped if it fails.
        let mut arrays = unsafe { allocate::<R::Output, N>(self, &shape) }?;
        record(reducer, value, |result| result.store(&trace, &mut arrays));
        let operands = (inputs, arrays);
        Reduction::new(axes, R::ACCEPTS_EMPTY).launch(
            self,
            trace,
            &operands,
            Destination::Device,
        )?;
        Ok(operands.1)
    }

    fn reduce_on_device<I: Inputs, V, R: Reducer<V>>(
        &self,
        reducer: R,
        axes: Axes<'_>,
        inputs: I,
        outputs: impl Outputs<Values = R::Output>,
        function: impl FnOnce(I::Values) -> V,
    ) -> Result<()> {
        let trace = Trace::begin()?;
        record(reducer, function(inputs.load(&trace)), |result| {
            outputs.store(&trace, result)
        });
        let reduction = Reduction::new(axes, R::ACCEPTS_EMPTY);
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
