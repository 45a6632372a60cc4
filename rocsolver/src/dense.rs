//! The private, column-major copies that rocSOLVER works on.

use hip::map::{Expr, index};
use hip::storage::Storage;
use hip::{BatchView, BatchViewMut, Buffer, Order, Result, Slice, SliceMut, Span, Stream, Strided};

use crate::Number;
use crate::element::Arithmetic;
use crate::shape::{Shape, indexable};

/// Column-major matrices with no gaps, whose sizes fit in an `i32`.
pub(crate) struct Dense<T> {
    data: Buffer<T>,
    shape: Shape,
}

/// A [`Dense`] as C takes it.
#[derive(Clone, Copy)]
pub(crate) struct Raw<C> {
    pub at: *mut C,
    pub leading: i32,
    pub stride: i64,
}

impl<C> Raw<C> {
    /// The matrices from `index` on.
    pub(crate) fn skip(&self, index: i32) -> Self {
        let at = self.at.wrapping_add(index as usize * self.stride as usize);
        Self { at, ..*self }
    }
}

impl<T: Number> Dense<T> {
    pub(crate) fn zeros(stream: &Stream, shape: Shape) -> Result<Self> {
        indexable(shape)?;
        Self::over(stream.zeros(shape.iter().product())?, shape)
    }

    /// Copies `part` of each matrix of `a`.
    pub(crate) fn copy_of(stream: &Stream, a: BatchView<'_, T>, part: Part) -> Result<Self> {
        let mut dense = Self::zeros(stream, a.shape())?;
        part.copy(stream, a, dense.view_mut()?)?;
        Ok(dense)
    }

    pub(crate) fn over(data: Buffer<T>, shape: Shape) -> Result<Self> {
        indexable(shape)?;
        assert_eq!(data.len(), shape.iter().product());
        Ok(Self { data, shape })
    }

    pub(crate) fn shape(&self) -> Shape {
        self.shape
    }

    pub(crate) fn sizes(&self) -> [i32; 3] {
        self.shape.map(|len| len as i32)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    pub(crate) fn raw<C>(&self) -> Raw<C> {
        const { assert!(size_of::<C>() == size_of::<T>()) };
        let [_, rows, columns] = self.sizes();
        Raw {
            at: self.data.as_raw().cast(),
            leading: rows.max(1),
            stride: i64::from(rows * columns),
        }
    }

    pub(crate) fn elements(&self) -> Slice<'_, T> {
        Slice::from(&self.data)
    }

    pub(crate) fn bytes(&self) -> Result<Slice<'_, u8>> {
        self.elements().cast()
    }

    pub(crate) fn view(&self) -> Result<BatchView<'_, T>> {
        by_columns(self.elements(), self.shape)
    }

    /// Waits for the diagonals, one after the other.
    pub(crate) fn diagonals(&self, stream: &Stream) -> Result<Vec<T>> {
        let [count, rows, columns] = self.shape;
        let shape = [count, rows.min(columns), 1];
        let strides = [rows * columns, rows + 1, 1].map(|stride| stride as isize);
        let diagonals = Strided::with_strides(self.elements(), shape, strides)?;
        stream.download(Dense::copy_of(stream, diagonals, Part::All)?.elements())
    }

    pub(crate) fn bytes_mut(&mut self) -> Result<SliceMut<'_, u8>> {
        self.data.as_slice_mut().cast()
    }

    /// Passes on the `outcome` of a factorisation. After a failure the factors become NaN, and with
    /// them the results of any graph that captured a solve.
    pub(crate) fn poison_unless(&mut self, stream: &Stream, outcome: Result<()>) -> Result<()> {
        if outcome.is_err() {
            // The first error is the one to report.
            let _ = (self.view_mut()).and_then(|it| stream.fill(it, T::from_wide(f64::NAN.into())));
        }
        outcome
    }

    pub(crate) fn view_mut(&mut self) -> Result<BatchViewMut<'_, T>> {
        by_columns(self.data.as_slice_mut(), self.shape)
    }
}

fn by_columns<T: Number, S: Storage>(
    data: Span<T, S>,
    [count, rows, columns]: Shape,
) -> Result<Strided<T, S, 3>> {
    Ok(Strided::new(data, [count, columns, rows], Order::RowMajor)?.transpose())
}

/// The elements that a copy keeps. The others become zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    All,
    /// The lower triangle, with the real part of the diagonal.
    Hermitian,
    /// The lower triangle, with ones on the diagonal.
    UnitLower,
    Upper,
}

impl Part {
    pub(crate) fn copy<T: Number>(
        self,
        stream: &Stream,
        from: BatchView<'_, T>,
        to: BatchViewMut<'_, T>,
    ) -> Result<()> {
        let zero = T::default();
        stream.map(from, to, |x| match self {
            Self::All => x,
            Self::Hermitian => by_side(x, T::real_expr(x), zero.into()),
            Self::UnitLower => by_side(x, one::<T>().into(), zero.into()),
            Self::Upper => by_side(zero.into(), x, x),
        })
    }
}

fn one<T: Number>() -> T {
    T::from_wide(1.0.into())
}

fn by_side<T: Number>(below: Expr<T>, diagonal: Expr<T>, above: Expr<T>) -> Expr<T> {
    let (row, column) = (index(1), index(2));
    (row.gt(column)).select(below, row.eq(column).select(diagonal, above))
}

pub(crate) fn set_identity<T: Number>(stream: &Stream, to: BatchViewMut<'_, T>) -> Result<()> {
    stream.map((), to, |()| {
        index(1).eq(index(2)).select(one::<T>(), T::default())
    })
}
