//! The methods that sort.

use super::request::{Request, kept_shape};
use super::{Direction, TopK};
use crate::map::{Expr, Inputs, Ordered};
use crate::{
    Element, Error, ErrorKind, Order, Result, Slice, SliceMut, Stream, Tensor, TensorView,
    TensorViewMut,
};

impl Stream {
    /// Sorts `array` in place, along `axis`, or as a whole in row-major order if that is `None`.
    ///
    /// Every sort is stable: equal keys keep their order. `-0.0` equals `0.0`, NaN comes last in
    /// both directions, and each element keeps its bits. No sort waits for the device, so a graph
    /// can capture it.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// use hip::map::Direction::Ascending;
    ///
    /// let mut x = stream.upload(&[3, -1, 2])?;
    /// stream.sort(Ascending, None, &mut x)?;
    /// assert_eq!(stream.download(&x)?, [-1, 2, 3]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If there is no such axis, memory runs out, or there is no compiler.
    pub fn sort<'a, K: Ordered, const N: usize>(
        &self,
        direction: Direction,
        axis: impl Into<Option<usize>>,
        array: impl Into<TensorViewMut<'a, K, N>>,
    ) -> Result<()> {
        let array = array.into();
        let sorted = self.sorted(direction, axis, &array)?;
        self.map(&sorted, array, |key| key)
    }

    /// As [`Self::sort`], but gives a new array of the same shape.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// use hip::map::Direction::Descending;
    ///
    /// let x = hip::Matrix::from_slice(&stream, [2, 3], &[1, 7, 3, 9, 2, 4])?;
    /// let rows = stream.sorted(Descending, 1, &x)?;
    /// assert_eq!(stream.download(&rows)?, [7, 3, 1, 9, 4, 2]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::sort`].
    pub fn sorted<'a, K: Ordered, const N: usize>(
        &self,
        direction: Direction,
        axis: impl Into<Option<usize>>,
        keys: impl Into<TensorView<'a, K, N>>,
    ) -> Result<Tensor<K, N>> {
        let keys = keys.into();
        // SAFETY: the sort writes every element, or fails, and then it is dropped.
        let mut sorted = unsafe { Tensor::uninit(self, keys.shape(), Order::RowMajor) }?;
        let request = Request::new(direction, axis.into()).keys(sorted.view_mut());
        request.sort_array(self, keys).map(|()| sorted)
    }

    /// The indices along `axis` that [sort](Self::sort) `keys`. With no axis, they are row-major
    /// positions in the whole array.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// use hip::map::Direction::Ascending;
    ///
    /// let x = stream.upload(&[0.5, f32::NAN, -2.0, 0.5])?;
    /// let order = stream.argsort(Ascending, None, &x)?;
    /// assert_eq!(stream.download(&order)?, [2, 0, 3, 1]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::sort`].
    pub fn argsort<'a, K: Ordered, const N: usize>(
        &self,
        direction: Direction,
        axis: impl Into<Option<usize>>,
        keys: impl Into<TensorView<'a, K, N>>,
    ) -> Result<Tensor<usize, N>> {
        let keys = keys.into();
        // SAFETY: the sort writes every element, or fails, and then it is dropped.
        let mut indices = unsafe { Tensor::uninit(self, keys.shape(), Order::RowMajor) }?;
        let request = Request::new(direction, axis.into()).indices(indices.view_mut());
        request.sort_array(self, keys).map(|()| indices)
    }

    /// Both [`Self::sorted`] and [`Self::argsort`], from one sort.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// use hip::map::Direction::Ascending;
    ///
    /// let x = stream.upload(&[30u8, 10, 20])?;
    /// let (sorted, order) = stream.sorted_with_indices(Ascending, None, &x)?;
    /// assert_eq!(stream.download(&sorted)?, [10, 20, 30]);
    /// assert_eq!(stream.download(&order)?, [1, 2, 0]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::sort`].
    pub fn sorted_with_indices<'a, K: Ordered, const N: usize>(
        &self,
        direction: Direction,
        axis: impl Into<Option<usize>>,
        keys: impl Into<TensorView<'a, K, N>>,
    ) -> Result<(Tensor<K, N>, Tensor<usize, N>)> {
        self.first_with_indices(direction, None, axis.into(), keys.into())
    }

    /// [Sorts](Self::sort) `keys`, and puts `values` in the same order. It gives both. The values
    /// have the keys' shape, and any type.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// use hip::map::Direction::Ascending;
    ///
    /// let cells = stream.upload(&[7u32, 2, 7])?;
    /// let points = stream.upload(&[[0.0f32, 0.1], [1.0, 1.1], [2.0, 2.1]])?;
    /// let (cells, points) = stream.sorted_by_key(Ascending, None, &cells, &points)?;
    /// assert_eq!(stream.download(&cells)?, [2, 7, 7]);
    /// assert_eq!(stream.download(&points)?, [[1.0, 1.1], [0.0, 0.1], [2.0, 2.1]]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Also if the shapes differ.
    pub fn sorted_by_key<'a, K: Ordered, V: Element, const N: usize>(
        &self,
        direction: Direction,
        axis: impl Into<Option<usize>>,
        keys: impl Into<TensorView<'a, K, N>>,
        values: impl Into<TensorView<'a, V, N>>,
    ) -> Result<(Tensor<K, N>, Tensor<V, N>)> {
        let (keys, values) = (keys.into(), values.into());
        let (shape, other) = (keys.shape(), values.shape());
        if shape != other {
            let message = format_args!("the values have shape {other:?}, and not {shape:?}");
            return Err(Error::new(ErrorKind::ShapeMismatch, message));
        }
        // SAFETY: the sort writes every element of both, or fails, and then they are dropped.
        let mut sorted = unsafe { self.uninit_pair(shape) }?;
        let request = Request::new(direction, axis.into()).keys(sorted.0.view_mut());
        let request = request.values(values, sorted.1.view_mut());
        request.sort_array(self, keys).map(|()| sorted)
    }

    /// The largest or smallest keys along `axis`, in order, and their indices.
    ///
    /// They are the first `k` of a [sort](Self::sort), so ties go to the lower index, and NaN is
    /// taken last. The results have `k` elements along `axis`. With no axis, they have `k` along
    /// the last axis and one along the others, and the indices are row-major positions.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// use hip::map::TopK::Largest;
    ///
    /// let scores = hip::Matrix::from_slice(&stream, [2, 4], &[1, 7, 3, 7, 9, 2, 4, 0])?;
    /// let (best, places) = stream.top_k(Largest(2), 1, &scores)?;
    /// assert_eq!(stream.download(&best)?, [7, 7, 9, 4]);
    /// assert_eq!(stream.download(&places)?, [1, 3, 0, 2]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::sort`], and if there are fewer than `k` keys to take from.
    #[doc(alias = "topk")]
    pub fn top_k<'a, K: Ordered, const N: usize>(
        &self,
        which: TopK,
        axis: impl Into<Option<usize>>,
        keys: impl Into<TensorView<'a, K, N>>,
    ) -> Result<(Tensor<K, N>, Tensor<usize, N>)> {
        let (direction, k) = which.parts();
        self.first_with_indices(direction, Some(k), axis.into(), keys.into())
    }

    /// [Sorts](Self::sort) the keys that `key` makes of `inputs` into `sorted`.
    ///
    /// The inputs are broadcast to each other, and `sorted` has their shape. With no axis it may
    /// have any shape with as many elements, and is filled in row-major order.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// use hip::map::Direction::Ascending;
    ///
    /// let (x, y) = (stream.upload(&[5, 1, 4])?, stream.upload(&[2, 9, 4])?);
    /// let mut gaps = stream.zeros(3)?;
    /// stream.sort_into(Ascending, None, (&x, &y), &mut gaps, |(x, y)| (x - y).abs())?;
    /// assert_eq!(stream.download(&gaps)?, [0, 3, 8]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::sort`] and [`Self::map`].
    pub fn sort_into<'a, I: Inputs, K: Ordered, const N: usize>(
        &self,
        direction: Direction,
        axis: impl Into<Option<usize>>,
        inputs: I,
        sorted: impl Into<TensorViewMut<'a, K, N>>,
        key: impl FnOnce(I::Values) -> Expr<K>,
    ) -> Result<()> {
        let request = Request::new(direction, axis.into()).keys(sorted.into());
        request.sort_by(self, inputs, key)
    }

    /// As [`Self::sort_into`], but stores the [indices](Self::argsort) that sort the keys.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// use hip::map::Direction::Descending;
    ///
    /// let x = stream.upload(&[1.0f32, -3.0, 2.0])?;
    /// let mut order = stream.zeros(3)?;
    /// stream.argsort_into(Descending, None, &x, &mut order, |x| x.abs())?;
    /// assert_eq!(stream.download(&order)?, [1, 2, 0]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::sort_into`].
    pub fn argsort_into<'a, I: Inputs, K: Ordered, const N: usize>(
        &self,
        direction: Direction,
        axis: impl Into<Option<usize>>,
        inputs: I,
        indices: impl Into<TensorViewMut<'a, usize, N>>,
        key: impl FnOnce(I::Values) -> Expr<K>,
    ) -> Result<()> {
        let request = Request::new(direction, axis.into()).indices(indices.into());
        request.sort_by(self, inputs, key)
    }

    /// As [`Self::sort_into`], and puts `values`, of any type, in the keys' order too.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// use hip::map::Direction::Ascending;
    ///
    /// let (x, names) = (stream.upload(&[2.5f32, 0.5, 2.0])?, stream.upload(b"abc")?);
    /// let (mut cells, mut by_cell) = (stream.zeros(3)?, stream.zeros(3)?);
    /// let outputs = (&mut cells, &mut by_cell);
    /// stream.sort_by_key(Ascending, None, (&x, &names), outputs, |x| x.cast::<u32>())?;
    /// assert_eq!(stream.download(&cells)?, [0, 2, 2]);
    /// assert_eq!(stream.download(&by_cell)?, b"bac");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::sort_into`].
    pub fn sort_by_key<'a, I: Inputs, K: Ordered, V: Element, const N: usize, const M: usize>(
        &self,
        direction: Direction,
        axis: impl Into<Option<usize>>,
        (inputs, values): (I, impl Into<TensorView<'a, V, N>>),
        (sorted_keys, sorted_values): (
            impl Into<TensorViewMut<'a, K, M>>,
            impl Into<TensorViewMut<'a, V, M>>,
        ),
        key: impl FnOnce(I::Values) -> Expr<K>,
    ) -> Result<()> {
        let request = Request::new(direction, axis.into()).keys(sorted_keys.into());
        let request = request.values(values.into(), sorted_values.into());
        request.sort_by(self, inputs, key)
    }

    /// As [`Self::top_k`], for the keys that `key` makes of `inputs`. With no axis, the outputs may
    /// have any shape with `k` elements.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// use hip::map::TopK::Smallest;
    ///
    /// let x = stream.upload(&[0.0f32, 4.5, 9.0, 3.0])?;
    /// let (mut distances, mut nearest) = (stream.zeros(2)?, stream.zeros(2)?);
    /// let outputs = (&mut distances, &mut nearest);
    /// stream.top_k_into(Smallest(2), None, &x, outputs, |x| (x - 4.0).abs())?;
    /// assert_eq!(stream.download(&distances)?, [0.5, 1.0]);
    /// assert_eq!(stream.download(&nearest)?, [1, 3]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::top_k`] and [`Self::map`].
    pub fn top_k_into<'a, I: Inputs, K: Ordered, const N: usize>(
        &self,
        which: TopK,
        axis: impl Into<Option<usize>>,
        inputs: I,
        (keys, indices): (
            impl Into<TensorViewMut<'a, K, N>>,
            impl Into<TensorViewMut<'a, usize, N>>,
        ),
        key: impl FnOnce(I::Values) -> Expr<K>,
    ) -> Result<()> {
        let (direction, k) = which.parts();
        let request = Request::new(direction, axis.into()).first(Some(k));
        let request = request.keys(keys.into()).indices(indices.into());
        request.sort_by(self, inputs, key)
    }

    /// Sorts pairs by the low `bits` of their keys, in ascending order. Each 8 bits take a pass.
    pub(crate) fn sort_by_low_bits<K: Ordered + Into<u64>, V: Element>(
        &self,
        bits: u32,
        (keys, values): (Slice<'_, K>, Slice<'_, V>),
        (sorted_keys, sorted_values): (SliceMut<'_, K>, SliceMut<'_, V>),
    ) -> Result<()> {
        let request = Request::new(Direction::Ascending, None).low_bits(bits);
        let request = request.values(values.into(), sorted_values.into());
        request
            .keys(sorted_keys.into())
            .sort_array(self, keys.into())
    }

    fn first_with_indices<K: Ordered, const N: usize>(
        &self,
        direction: Direction,
        kept: Option<usize>,
        axis: Option<usize>,
        keys: TensorView<'_, K, N>,
    ) -> Result<(Tensor<K, N>, Tensor<usize, N>)> {
        let shape = kept_shape(keys.shape(), axis, kept)?;
        // SAFETY: the sort writes every element of both, or fails, and then they are dropped.
        let mut sorted = unsafe { self.uninit_pair(shape) }?;
        let request = Request::new(direction, axis).first(kept);
        let request = request
            .keys(sorted.0.view_mut())
            .indices(sorted.1.view_mut());
        request.sort_array(self, keys).map(|()| sorted)
    }

    /// # Safety
    /// No element is read before it has been written.
    unsafe fn uninit_pair<A: Element, B: Element, const N: usize>(
        &self,
        shape: [usize; N],
    ) -> Result<(Tensor<A, N>, Tensor<B, N>)> {
        // SAFETY: the caller's promise.
        unsafe {
            let first = Tensor::uninit(self, shape, Order::RowMajor)?;
            Ok((first, Tensor::uninit(self, shape, Order::RowMajor)?))
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Device, Result};

    #[test]
    fn only_the_low_bits_are_compared() -> Result<()> {
        crate::platform::allow_cpu_fallback();
        let stream = Device::best()?.new_stream()?;
        let pairs = Vec::from_iter((0..5000u32).map(|at| (at.wrapping_mul(0x9E37_79B9), at)));
        let (keys, values): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        let (keys, values) = (stream.upload(&keys)?, stream.upload(&values)?);
        let mut sorted = (stream.zeros(5000)?, stream.zeros(5000)?);
        for bits in [0, 3, 11, 24] {
            let outputs = (sorted.0.as_slice_mut(), sorted.1.as_slice_mut());
            stream.sort_by_low_bits(bits, (keys.as_slice(), values.as_slice()), outputs)?;
            let mut expected = pairs.clone();
            expected.sort_by_key(|pair| pair.0 % (1 << bits));
            let actual = (stream.download(&sorted.0)?, stream.download(&sorted.1)?);
            assert_eq!(actual, expected.into_iter().unzip());
        }
        Ok(())
    }
}
