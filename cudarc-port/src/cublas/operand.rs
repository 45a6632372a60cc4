//! BLAS's descriptions of vectors and matrices, as views for the `rocblas` crate.

use std::ffi::c_int;

use hip::storage::Storage;
use hip::{Buffer, Device, Element, Order, Result, Span, Strided, TensorView, TensorViewMut};
use rocblas::{Real, Scalar};

use super::handle::{State, check_pointer};
use super::types::{cublasOperation_t, cublasPointerMode_t};
use crate::blas_types::Matrices;
use crate::status::{invalid, size};

pub(super) const PLAIN: cublasOperation_t = cublasOperation_t::CUBLAS_OP_N;

pub(super) fn matrices(
    shape: [usize; 2],
    operation: cublasOperation_t,
    lead: c_int,
    stride: i64,
) -> Matrices {
    Matrices {
        shape,
        transposed: operation != PLAIN,
        lead: lead.into(),
        stride,
    }
}

pub(super) fn vector<T: Element, S: Storage>(
    name: &str,
    memory: Span<T, S>,
    len: usize,
    step: c_int,
) -> hip::Result<Strided<T, S, 1>> {
    let vector = Strided::with_strides(memory, [len], [step as isize]);
    vector.map_err(|error| error.context(format_args!("operand {name}")))
}

/// Checks the leading dimension of a matrix that has `shape` after `operation`, as cuBLAS does.
pub(super) fn check_lead(
    name: &str,
    shape: [usize; 2],
    operation: cublasOperation_t,
    lead: c_int,
) -> Result<()> {
    let least = shape[usize::from(operation != PLAIN)].max(1);
    if usize::try_from(lead).is_ok_and(|lead| lead >= least) {
        return Ok(());
    }
    Err(invalid(format_args!(
        "ld{name} is {lead}, but must be at least {least}"
    )))
}

/// The memory of a raw operand, with its shape and strides.
pub(super) struct Raw<T, const N: usize> {
    memory: Buffer<T>,
    shape: [usize; N],
    strides: [isize; N],
}

impl<T: Element, const N: usize> Raw<T, N> {
    /// # Safety
    /// Unless `start` is null or the shape is empty, it is the lowest address of such an array on
    /// `device`. That stays allocated, and work on other streams leaves it alone, until the work
    /// on this operand is done.
    unsafe fn new(
        device: Device,
        (name, start): (&str, *const T),
        shape: [usize; N],
        strides: [isize; N],
    ) -> Result<Self> {
        let (start, len) = if shape.contains(&0) {
            (std::ptr::dangling(), 0)
        } else {
            check_pointer(name, start)?;
            let reach = (0..N).map(|axis| (shape[axis] - 1) * strides[axis].unsigned_abs());
            (start, reach.sum::<usize>() + 1)
        };
        // SAFETY: the caller's promise, and `len` elements reach from the array's first to its last.
        let memory = unsafe { Buffer::borrow_raw(&device, start.cast_mut(), len) };
        Ok(Self {
            memory,
            shape,
            strides,
        })
    }

    pub(super) fn get(&self) -> Result<TensorView<'_, T, N>> {
        Strided::with_strides(self.memory.as_slice(), self.shape, self.strides)
    }

    pub(super) fn get_mut(&mut self) -> Result<TensorViewMut<'_, T, N>> {
        Strided::with_strides(self.memory.as_slice_mut(), self.shape, self.strides)
    }
}

/// Alpha or beta, wherever the pointer mode puts it.
pub(super) enum Factor<T> {
    Host(T),
    Device(Buffer<T>),
}

impl<T: Real> Factor<T> {
    pub(super) fn get(&self) -> Scalar<'_, T> {
        match self {
            Self::Host(value) => (*value).into(),
            Self::Device(value) => value.into(),
        }
    }
}

impl State {
    pub(super) fn scalars_are_on_device(&self) -> bool {
        self.pointer_mode == cublasPointerMode_t::CUBLAS_POINTER_MODE_DEVICE
    }

    /// # Safety
    /// As for [`Raw::new`], with `len` elements that are `step` apart.
    pub(super) unsafe fn vector<T: Element>(
        &self,
        start: (&str, *const T),
        len: usize,
        step: c_int,
    ) -> Result<Raw<T, 1>> {
        // SAFETY: the caller's promise.
        unsafe { Raw::new(self.blas.stream().device(), start, [len], [step as isize]) }
    }

    /// A vector that is only read. One that repeats an element is copied, since `rocblas` takes
    /// no step of zero.
    ///
    /// # Safety
    /// As for [`Self::vector`].
    pub(super) unsafe fn input<T: Element>(
        &self,
        start: (&str, *const T),
        len: usize,
        step: c_int,
    ) -> Result<Raw<T, 1>> {
        // SAFETY: the caller's promise.
        let mut vector = unsafe { self.vector(start, len, step) }?;
        if step == 0 && len > 1 {
            let copy = vector
                .get()?
                .to_dense(self.blas.stream(), Order::RowMajor)?;
            (vector.memory, vector.strides) = (copy.into_buffer(), [1]);
        }
        Ok(vector)
    }

    /// # Safety
    /// As for [`Raw::new`], with columns that are `lead` apart, and `shape` after `operation`.
    pub(super) unsafe fn matrix<T: Element>(
        &self,
        start: (&str, *const T),
        shape: [usize; 2],
        operation: cublasOperation_t,
        lead: c_int,
    ) -> Result<Raw<T, 2>> {
        check_lead(start.0, shape, operation, lead)?;
        let lead = lead as isize;
        let strides = if operation == PLAIN {
            [1, lead]
        } else {
            [lead, 1]
        };
        // SAFETY: the caller's promise.
        unsafe { Raw::new(self.blas.stream().device(), start, shape, strides) }
    }

    /// # Safety
    /// `value` is null, or points to a `T` where the pointer mode says. For one on the device,
    /// as for [`Raw::new`].
    pub(super) unsafe fn factor<T: Real>(&self, name: &str, value: *const T) -> Result<Factor<T>> {
        check_pointer(name, value)?;
        // SAFETY: the caller's promise, for a pointer that is not null.
        Ok(unsafe {
            match self.scalars_are_on_device() {
                true => Factor::Device(self.vector((name, value), 1, 1)?.memory),
                false => Factor::Host(value.read()),
            }
        })
    }
}

/// The two named sizes of a matrix.
pub(super) fn shape(sizes: [(&str, c_int); 2]) -> Result<[usize; 2]> {
    let [rows, columns] = sizes.map(|(name, value)| size(value, name));
    Ok([rows?, columns?])
}
