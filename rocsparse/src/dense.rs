//! Checks on dense operands.

use std::fmt;

use hip::interop::Object;
use hip::storage::Storage;
use hip::{Error, ErrorKind, Order, Result, Strided, call};

use crate::element::{check_fits, datatype};
use crate::sys::{self, rocsparse_order};
use crate::{Index, Value};

/// Checks the shape, and that kernels can load each element in one piece, as they may.
#[inline]
pub(crate) fn check_shape<T: Value, S: Storage, const N: usize>(
    name: &str,
    operand: &Strided<T, S, N>,
    needed: [usize; N],
) -> Result<()> {
    let (found, size) = (operand.shape(), size_of::<T>());
    if found != needed {
        let message = format_args!("{name} has shape {found:?}, but needs {needed:?}");
        return Err(Error::new(ErrorKind::ShapeMismatch, message));
    }
    if !operand.is_empty() && !operand.as_raw().addr().is_multiple_of(size) {
        let message = format_args!("{name} does not start at a multiple of {size} bytes");
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    Ok(())
}

#[cold]
pub(crate) fn bad_strides(name: &str, strides: &[isize], order: Order) -> Error {
    let message = format_args!("rocSPARSE cannot take {name} with strides {strides:?}");
    Error::new(ErrorKind::InvalidArgument, message).with_hint(format_args!(
        "copy it with to_dense(&stream, Order::{order:?})"
    ))
}

/// Checks that `vector` has `len` contiguous elements.
#[inline]
pub(crate) fn check_vector<T: Value, S: Storage>(
    name: &str,
    vector: &Strided<T, S, 1>,
    len: usize,
) -> Result<()> {
    check_shape(name, vector, [len])?;
    match vector.is_dense(Order::RowMajor) {
        true => Ok(()),
        false => Err(bad_strides(name, &vector.strides(), Order::RowMajor)),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Layout {
    order: Order,
    leading: usize,
}

impl Layout {
    #[inline]
    fn of<T: Value, S: Storage>(name: &str, matrix: &Strided<T, S, 2>) -> Result<Self> {
        let in_order = |order| {
            Some(Self {
                order,
                leading: matrix.leading_dimension(order)?,
            })
        };
        in_order(Order::RowMajor)
            .or_else(|| in_order(Order::ColumnMajor))
            .ok_or_else(|| bad_strides(name, &matrix.strides(), Order::RowMajor))
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?} with leading dimension {}",
            self.order, self.leading
        )
    }
}

/// A dense matrix of a plan, whose analysis and workspace hold for one shape and layout.
pub(crate) struct Dense {
    name: &'static str,
    shape: [usize; 2],
    layout: Layout,
    descriptor: Object<sys::_rocsparse_dnmat_descr>,
}

impl Dense {
    /// Describes `matrix`, which must have `shape`, to kernels that count in `I`.
    pub(crate) fn new<I: Index, T: Value>(
        name: &'static str,
        matrix: &Strided<T, impl Storage, 2>,
        shape: [usize; 2],
    ) -> Result<Self> {
        check_shape(name, matrix, shape)?;
        let layout = Layout::of(name, matrix)?;
        let (order, lines) = match layout.order {
            Order::RowMajor => (rocsparse_order::rocsparse_order_row, shape[0]),
            Order::ColumnMajor => (rocsparse_order::rocsparse_order_column, shape[1]),
        };
        check_fits::<I>(
            layout.leading.saturating_mul(lines.max(1)),
            "dense elements",
        )?;
        let [m, n, leading] = [shape[0], shape[1], layout.leading].map(|size| size as i64);
        let (start, value) = (matrix.as_raw().cast(), datatype::<T>());
        // SAFETY: the two functions are a pair, and the first only notes its arguments.
        let descriptor = unsafe {
            let create = |out| {
                call!(sys::rocsparse_create_dnmat_descr(
                    out, m, n, leading, start, value, order
                ))
            };
            Object::new(create, &sys::rocsparse_destroy_dnmat_descr)
        }?;
        Ok(Self {
            name,
            shape,
            layout,
            descriptor,
        })
    }

    pub(crate) fn as_raw(&self) -> sys::rocsparse_dnmat_descr {
        self.descriptor.as_raw()
    }

    /// Checks that `matrix` is laid out like the planned one, and describes it instead.
    ///
    /// # Safety
    /// No other thread is using `self`, and `T` is the planned type.
    #[inline]
    pub(crate) unsafe fn point_at<T: Value>(
        &self,
        matrix: &Strided<T, impl Storage, 2>,
    ) -> Result<()> {
        let (name, planned) = (self.name, self.layout);
        check_shape(name, matrix, self.shape)?;
        let found = Layout::of(name, matrix)?;
        if found != planned {
            let message = format_args!("{name} is {found}, but the plan is for {planned}");
            return Err(Error::new(ErrorKind::ShapeMismatch, message)
                .with_hint("make a plan for this layout"));
        }
        if matrix.is_empty() {
            return Ok(());
        }
        // SAFETY: it is alive, and the call only notes the address.
        unsafe {
            call!(sys::rocsparse_dnmat_set_values(
                self.as_raw(),
                matrix.as_raw().cast()
            ))
        }
    }
}
