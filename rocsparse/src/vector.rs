//! Sparse vectors, and what they do with dense ones.

use std::fmt;

use hip::interop::{Object, Submission, refuse_during_capture};
use hip::{
    Buffer, Error, ErrorKind, Result, Slice, SliceMut, Stream, VectorView, VectorViewMut, call,
};

use crate::dense::check_vector;
use crate::descriptor::{BASE, DnVec};
use crate::element::{check_fits, datatype};
use crate::handle::{Aligned, erased, scratch};
use crate::matrix::check_value_count;
use crate::structure::{check_rising, merge_duplicates};
use crate::sys::{self, rocsparse_operation};
use crate::{Index, Real, Source, Sparse, Value};

type SpVec = Object<sys::_rocsparse_spvec_descr>;

/// Rising indices, which are validated and frozen, and their values, on a device.
///
/// Building one blocks, and is refused during graph capture.
#[doc(alias = "rocsparse_spvec_descr")]
pub struct SparseVector<T, I = i32> {
    dimension: usize,
    indices: Buffer<I>,
    /// As many as there are indices.
    values: Buffer<T>,
}

impl<T: Value, I: Index> SparseVector<T, I> {
    /// Validates and copies rising indices and their values, from the host or a device.
    ///
    /// # Errors
    /// If an index is out of range or order, or the counts differ; the error names the position.
    pub fn from_arrays<'a>(
        stream: &Stream,
        dimension: usize,
        indices: impl Into<Source<'a, I>>,
        values: impl Into<Source<'a, T>>,
    ) -> Result<Self> {
        let (indices, values) = (indices.into(), values.into());
        let build = || {
            refuse_during_capture("validating indices")?;
            check_fits::<I>(dimension, "elements")?;
            let indices = indices.on_host(stream)?;
            check_rising("index", indices.iter().copied().enumerate(), dimension)?;
            let values = values.copy_to_device(stream)?;
            check_value_count(values.len(), indices.len())?;
            Ok(Self {
                dimension,
                indices: stream.upload(&indices)?,
                values,
            })
        };
        build()
            .map_err(|e: Error| e.context(format_args!("building a sparse vector of {dimension}")))
    }

    /// Builds a vector from `(index, value)` in any order. Duplicates are added up.
    ///
    /// # Errors
    /// If an index is not below `dimension`, that does not fit `I`, or memory runs out.
    pub fn from_pairs(
        stream: &Stream,
        dimension: usize,
        pairs: impl IntoIterator<Item = (usize, T)>,
    ) -> Result<Self> {
        let mut pairs = hip::interop::try_collect(pairs)?;
        if let Some(at) = pairs.iter().position(|pair| pair.0 >= dimension) {
            let index = pairs[at].0;
            let message =
                format_args!("the index at position {at} is {index}, outside 0..{dimension}");
            return Err(Error::new(ErrorKind::OutOfBounds, message));
        }
        merge_duplicates(&mut pairs);
        let narrowed = pairs
            .into_iter()
            .map(|(index, value)| (I::new(index), value));
        let (indices, values): (Vec<I>, Vec<T>) = narrowed.unzip();
        Self::from_arrays(stream, dimension, &indices, &values)
    }

    /// Downloads `(index, value)` for each entry.
    ///
    /// # Errors
    /// During graph capture, or if earlier work failed.
    pub fn to_pairs(&self, stream: &Stream) -> Result<Vec<(usize, T)>> {
        let indices = stream.download(&self.indices)?.into_iter().map(I::position);
        Ok(indices.zip(stream.download(&self.values)?).collect())
    }

    /// The length of the dense vector that it stands for.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// The index of each entry.
    pub fn indices(&self) -> Slice<'_, I> {
        self.indices.as_slice()
    }

    /// The value of each entry.
    pub fn values(&self) -> Slice<'_, T> {
        self.values.as_slice()
    }

    /// The values, for writing.
    pub fn values_mut(&mut self) -> SliceMut<'_, T> {
        self.values.as_slice_mut()
    }

    /// Checks `y` against it, and describes both.
    fn describe(&self, y: VectorView<'_, T>) -> Result<(SpVec, DnVec)> {
        check_vector("y", &y, self.dimension)?;
        let (len, count) = (self.dimension as i64, self.values.len() as i64);
        let (indices, values) = (self.indices.as_raw().cast(), self.values.as_raw().cast());
        let (index, value) = (I::TYPE, datatype::<T>());
        // SAFETY: the two functions are a pair, and the first only notes its arguments.
        let x = unsafe {
            let create = |out| {
                call!(sys::rocsparse_create_spvec_descr(
                    out, len, count, indices, values, index, BASE, value
                ))
            };
            Object::new(create, &sys::rocsparse_destroy_spvec_descr)
        }?;
        Ok((x, DnVec::at(y.as_raw(), self.dimension)?))
    }

    fn read<'a>(&'a self, work: &mut Submission<'a>) -> Result<()> {
        work.read(&self.indices)?;
        work.read(&self.values).map(drop)
    }

    fn write<'a>(&'a mut self, work: &mut Submission<'a>) -> Result<()> {
        work.read(&self.indices)?;
        work.write(&mut self.values).map(drop)
    }
}

impl<T: Value, I: Index> fmt::Debug for SparseVector<T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, element) = (self.values.len(), std::any::type_name::<T>());
        write!(
            f,
            "sparse vector of {} with {count} values of {element}",
            self.dimension
        )
    }
}

/// Routines on a sparse `x` and a dense, contiguous `y`. A graph can capture all but the products.
impl Sparse {
    /// Queues `call` on the descriptors of a pair, once it has declared their operands.
    fn on_pair<'a>(
        &'a self,
        routine: &str,
        pair: Result<(SpVec, DnVec)>,
        call: impl FnOnce(
            &mut Submission<'a>,
            sys::rocsparse_handle,
            sys::rocsparse_spvec_descr,
            sys::rocsparse_dnvec_descr,
        ) -> Result<()>,
    ) -> Result<()> {
        pair.and_then(|(x, y)| {
            self.with_raw(|work, handle| call(work, handle, x.as_raw(), y.as_raw()))
        })
        .map_err(|error| error.context(format_args!("{routine} with a sparse vector")))
    }

    /// Queues `y = alpha * x + beta * y`.
    ///
    /// # Errors
    /// If `y` has another length than `x`, or is not contiguous.
    #[doc(alias = "rocsparse_axpby", alias = "axpyi")]
    pub fn axpby<'a, T: Value, I: Index>(
        &self,
        alpha: T::Factor,
        x: &SparseVector<T, I>,
        beta: T::Factor,
        y: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        let y = y.into();
        self.on_pair(
            "axpby",
            x.describe(y.view()),
            |work, handle, sparse, dense| {
                x.read(work)?;
                work.write(y)?;
                // SAFETY: the descriptors are of the declared operands, which have one length.
                unsafe {
                    call!(sys::rocsparse_axpby(
                        handle,
                        erased(&Aligned(alpha)),
                        sparse,
                        erased(&Aligned(beta)),
                        dense
                    ))
                }
            },
        )
    }

    /// Queues a copy of the elements of `y` at the indices of `x` into the values of `x`.
    ///
    /// # Errors
    /// If `y` has another length than `x`, or is not contiguous.
    #[doc(alias = "rocsparse_gather", alias = "gthr")]
    pub fn gather<'a, T: Value, I: Index>(
        &self,
        y: impl Into<VectorView<'a, T>>,
        x: &mut SparseVector<T, I>,
    ) -> Result<()> {
        let y = y.into();
        self.on_pair("gather", x.describe(y), |work, handle, sparse, dense| {
            work.read(y)?;
            x.write(work)?;
            // SAFETY: the descriptors are of the declared operands, which have one length.
            unsafe { call!(sys::rocsparse_gather(handle, dense, sparse)) }
        })
    }

    /// Queues a copy of the values of `x` into `y`, whose other elements stay.
    ///
    /// # Errors
    /// If `y` has another length than `x`, or is not contiguous.
    #[doc(alias = "rocsparse_scatter", alias = "sctr")]
    pub fn scatter<'a, T: Value, I: Index>(
        &self,
        x: &SparseVector<T, I>,
        y: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        let y = y.into();
        self.on_pair(
            "scatter",
            x.describe(y.view()),
            |work, handle, sparse, dense| {
                x.read(work)?;
                work.write(y)?;
                // SAFETY: the descriptors are of the declared operands, which have one length.
                unsafe { call!(sys::rocsparse_scatter(handle, sparse, dense)) }
            },
        )
    }

    /// Queues the Givens rotation `(x, y) = (c * x + s * y, c * y - s * x)` at the indices of `x`.
    ///
    /// # Errors
    /// If `y` has another length than `x`, or is not contiguous.
    #[doc(alias = "rocsparse_rot", alias = "roti")]
    pub fn rot<'a, T: Real, I: Index>(
        &self,
        c: T,
        s: T,
        x: &mut SparseVector<T, I>,
        y: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        let y = y.into();
        self.on_pair(
            "a rotation",
            x.describe(y.view()),
            |work, handle, sparse, dense| {
                x.write(work)?;
                work.write(y)?;
                // SAFETY: the descriptors are of the declared operands, which have one length.
                unsafe {
                    call!(sys::rocsparse_rot(
                        handle,
                        erased(&Aligned(c)),
                        erased(&Aligned(s)),
                        sparse,
                        dense
                    ))
                }
            },
        )
    }

    /// Waits for the sum of `x[i] * y[i]`.
    ///
    /// # Errors
    /// If `y` has another length than `x` or is not contiguous, or during graph capture.
    #[doc(alias = "rocsparse_spvv", alias = "doti")]
    pub fn dot<'a, T: Value, I: Index>(
        &self,
        x: &SparseVector<T, I>,
        y: impl Into<VectorView<'a, T>>,
    ) -> Result<T::Factor> {
        self.spvv(false, x, y.into())
    }

    /// Waits for the sum of `conj(x[i]) * y[i]`.
    ///
    /// # Errors
    /// Those of [`Self::dot`].
    #[doc(alias = "dotci")]
    pub fn dotc<'a, T: Value, I: Index>(
        &self,
        x: &SparseVector<T, I>,
        y: impl Into<VectorView<'a, T>>,
    ) -> Result<T::Factor> {
        self.spvv(T::HAS_IMAGINARY_PART, x, y.into())
    }

    fn spvv<T: Value, I: Index>(
        &self,
        conjugate: bool,
        x: &SparseVector<T, I>,
        y: VectorView<'_, T>,
    ) -> Result<T::Factor> {
        const ROUTINE: &str = "a dot product";
        refuse_during_capture(ROUTINE)?;
        let operation = match conjugate {
            true => rocsparse_operation::rocsparse_operation_conjugate_transpose,
            false => rocsparse_operation::rocsparse_operation_none,
        };
        let mut sum = Aligned(<T::Factor as bytemuck::Zeroable>::zeroed());
        let result = (&raw mut sum).cast();
        let stage = |workspace: &mut Buffer<u8>| {
            let mut bytes = 0;
            self.on_pair(ROUTINE, x.describe(y), |work, handle, sparse, dense| {
                x.read(work)?;
                work.read(y)?;
                let (compute, buffer) = (datatype::<T::Factor>(), scratch(work, workspace)?);
                // SAFETY: the operands are declared, and `sum` outlives the wait below. With no
                // workspace the call only gives its size.
                unsafe {
                    call!(sys::rocsparse_spvv(
                        handle, operation, sparse, dense, result, compute, &mut bytes, buffer
                    ))
                }
            })
            .map(|()| bytes)
        };
        let bytes = stage(&mut self.stream().zeros(0)?)?;
        if !x.values.is_empty() {
            let mut workspace = self.stream().zeros(bytes.max(1))?;
            // The sum may be written after the call has returned, even if it failed halfway.
            stage(&mut workspace).and(self.stream().synchronize())?;
        }
        Ok(sum.0)
    }
}
