//! Batches of matrices as rocSOLVER's arguments describe them, and work on them.

use std::cell::RefCell;

use ndarray::{Array2, ArrayRef2};
use num_complex::{Complex32, Complex64};
use rocblas_sys::{rocblas_double_complex, rocblas_float_complex, rocblas_handle, rocblas_status};
use rocm_reference::Scalar;

use crate::engine::{self, Access, Work, capture, handle};
use crate::rocblas::Result;
use crate::rocblas::handle::Handle;

pub(super) type Wide = Array2<Complex64>;

/// A C element type.
pub(super) trait Kind: Copy + 'static {
    /// The Rust type with its layout.
    type Value: Scalar;
    type Real: Kind;
}

macro_rules! kinds {
    ($($c:ty: $value:ty, $real:ty;)*) => {$(
        impl Kind for $c {
            type Value = $value;
            type Real = $real;
        }
    )*};
}

kinds! {
    f32: f32, f32;
    f64: f64, f64;
    rocblas_float_complex: Complex32, f32;
    rocblas_double_complex: Complex64, f64;
}

/// Column-major matrices in device memory, which a [`Call`] has declared.
#[derive(Clone, Copy)]
pub(super) struct Block<T> {
    start: *mut T,
    pub shape: (usize, usize),
    leading: usize,
    stride: usize,
}

impl<T: Copy> Block<T> {
    fn at(self, item: usize, (row, column): (usize, usize)) -> *mut T {
        assert!(row < self.shape.0 && column < self.shape.1);
        self.start
            .wrapping_add(item * self.stride + column * self.leading + row)
    }

    /// An element of a list, such as a pivot.
    pub(super) fn get(self, item: Item, index: usize) -> T {
        // SAFETY: an `Item` exists only while the work that declared this block runs.
        unsafe { self.at(item.0, (index, 0)).read_unaligned() }
    }

    pub(super) fn set(self, item: Item, index: usize, value: T) {
        // SAFETY: as in `get`.
        unsafe { self.at(item.0, (index, 0)).write_unaligned(value) }
    }
}

impl<T: Kind> Block<T> {
    pub(super) fn load(self, item: Item) -> Wide {
        Wide::from_shape_fn(self.shape, |index| {
            // SAFETY: as in `get`, and the two types have one layout.
            unsafe { self.at(item.0, index).cast::<T::Value>().read_unaligned() }.widen()
        })
    }

    /// Stores as much of `values` as fits.
    pub(super) fn store(self, item: Item, values: &ArrayRef2<Complex64>) {
        let fits = |(row, column)| row < self.shape.0 && column < self.shape.1;
        for (index, &value) in values.indexed_iter().filter(|&(index, _)| fits(index)) {
            let to = self.at(item.0, index).cast::<T::Value>();
            // SAFETY: as in `load`.
            unsafe { to.write_unaligned(T::Value::narrow(value)) };
        }
    }

    pub(super) fn store_list(self, item: Item, values: impl IntoIterator<Item: Into<Complex64>>) {
        let list: ndarray::Array1<_> = values.into_iter().map(Into::into).collect();
        self.store(item, &list.insert_axis(ndarray::Axis(1)));
    }
}

/// The place in its batch of the problem that is being solved.
#[derive(Clone, Copy)]
pub(super) struct Item(usize);

/// A routine that is declaring its operands.
pub(super) struct Call {
    raw: rocblas_handle,
    handle: Handle,
    count: usize,
    accesses: RefCell<Vec<Access>>,
}

fn size(value: i32) -> Result<usize> {
    usize::try_from(value).or(Err(rocblas_status::rocblas_status_invalid_size))
}

/// Refuses an option that no safe crate passes.
pub(super) fn require(supported: bool) -> Result {
    supported
        .then_some(())
        .ok_or(rocblas_status::rocblas_status_not_implemented)
}

impl Call {
    /// Starts a routine on `count` problems.
    pub(super) fn new(raw: rocblas_handle, count: i32) -> Result<Self> {
        Ok(Self {
            raw,
            handle: handle::get(raw)?,
            count: size(count)?,
            accesses: RefCell::default(),
        })
    }

    fn block<T>(
        &self,
        (start, leading, stride): (*mut T, i32, i64),
        [rows, columns]: [i32; 2],
        access: fn(*mut T, usize) -> Access,
    ) -> Result<Block<T>> {
        require(stride >= 0)?;
        if leading < rows {
            return Err(rocblas_status::rocblas_status_invalid_size);
        }
        let (shape, leading) = ((size(rows)?, size(columns)?), size(leading)?);
        let stride = stride as usize;
        let matrix = access(start, shape.0).repeat(shape.1, leading * size_of::<T>());
        let batch = matrix.repeat(self.count, stride.saturating_mul(size_of::<T>()));
        self.accesses.borrow_mut().push(batch);
        Ok(Block {
            start,
            shape,
            leading,
            stride,
        })
    }

    /// Declares matrices that are only read: their address, leading dimension and stride.
    pub(super) fn input<T>(&self, at: (*mut T, i32, i64), shape: [i32; 2]) -> Result<Block<T>> {
        self.block(at, shape, |start, len| Access::read(start, len))
    }

    pub(super) fn output<T>(&self, at: (*mut T, i32, i64), shape: [i32; 2]) -> Result<Block<T>> {
        self.block(at, shape, Access::write)
    }

    /// Declares lists that are written.
    pub(super) fn list<T>(&self, start: *mut T, len: i32, stride: i64) -> Result<Block<T>> {
        self.output((start, len, stride), [len, 1])
    }

    /// Declares that the routine waits for its stream.
    pub(super) fn blocks(&self) -> Result {
        Ok(capture::forbid_on(self.handle.stream)?)
    }

    /// Queues `solve` for each problem, with as much workspace as `like` takes.
    pub(super) fn each<T>(&self, like: Block<T>, solve: impl Fn(Item) + 'static) -> Result {
        let count = self.count;
        let bytes = [like.shape.0, like.shape.1, count, size_of::<T>()];
        self.handle
            .reserve(self.raw, bytes.into_iter().fold(1, usize::saturating_mul))?;
        let mut accesses = self.accesses.take();
        accesses.push(self.handle.workspace(self.raw));
        // SAFETY: the routines capture only numbers and blocks, which are declared.
        let work = unsafe { Work::new(accesses, move || (0..count).map(Item).for_each(&solve)) };
        Ok(engine::enqueue(self.handle.stream, work)?)
    }
}

/// LAPACK's `info` for a triangular factor: the place, from 1, of the first zero on its diagonal.
pub(super) fn first_zero(factor: &Wide) -> i32 {
    let place = factor.diag().iter().position(|&x| x == Complex64::ZERO);
    place.map_or(0, |index| index as i32 + 1)
}
