//! NaN that SpMM makes of the zeros with which it pads rows.
//!
//! They stand in the first column, or column of blocks, so they meet the first rows of B. A launch
//! after the product reads those rows, and computes again each column in which they are not
//! finite. Unless beta is zero, a launch before it saves those columns of C. Nothing waits.

use std::sync::Arc;

use hip::interop::{Kernel, Submission};
use hip::{Buffer, Result, Stream};

use crate::format::{Format, Kind};
use crate::kernel::{Code, address, arguments, number};
use crate::{Index, Number, Operation, SparseMatrix, Value};

static CODE: Code = Code::new(include_str!("padding.hip"));

/// A block takes a column at a time.
const MOST_BLOCKS: usize = 4096;

#[derive(Clone, Copy)]
enum Layout {
    Compressed,
    Coo,
    CooTransposed,
}

#[derive(Debug)]
pub(crate) struct Padding {
    kernel: Arc<Kernel>,
    /// The kernel's arguments from `rows` to `conjugates`.
    settings: [usize; 6],
}

impl Padding {
    /// It is nothing if rocSPARSE does not pad this product, whose result has `rows` and `columns`.
    pub(crate) fn new<F: Format, T: Value, I: Index>(
        stream: &Stream,
        operation: Operation,
        a: &SparseMatrix<F, T, I>,
        [rows, columns]: [usize; 2],
    ) -> Result<Option<Self>> {
        let (layout, rows) = match (F::KIND, operation == Operation::Plain) {
            _ if columns == 0 || a.values().is_empty() => return Ok(None),
            (Kind::Csr | Kind::Bsr, true) | (Kind::Csc, false) => (Layout::Compressed, rows),
            (Kind::Coo, true) => (Layout::Coo, rows),
            // All of its padding is in the first row.
            (Kind::Coo, false) => (Layout::CooTransposed, 1),
            _ => return Ok(None),
        };
        let (arrays, conjugates) = (a.structure().arrays(), operation == Operation::Adjoint);
        let (entries, side) = (arrays.inner.len(), arrays.size);
        Ok(Some(Self {
            kernel: CODE.load::<T, I>(stream)?,
            settings: [
                rows,
                columns,
                entries,
                side,
                layout as usize,
                conjugates.into(),
            ],
        }))
    }

    /// Allocates the memory in which a run saves columns of C, unless `beta` is zero.
    pub(crate) fn scratch<T: Number>(&self, stream: &Stream, beta: T) -> Result<Option<Buffer<T>>> {
        let [rows, columns, ..] = self.settings;
        // SAFETY: only the kernel reads it, and only what it has saved in the same run.
        let allocate = || unsafe { stream.uninit(rows * columns) };
        (beta != T::zeroed()).then(allocate).transpose()
    }

    /// Queues rocSPARSE's `product`, and the launches before and after it.
    ///
    /// # Safety
    /// `a` has the types and the structure that `new` saw, and `saved` is what `scratch` gave for
    /// this beta. `dense` is the grids of B and C, which are declared and have the planned shapes.
    pub(crate) unsafe fn around<'a, F: Format, T: Value, I: Index>(
        &self,
        work: &mut Submission<'a>,
        [alpha, beta]: [T::Factor; 2],
        a: &'a SparseMatrix<F, T, I>,
        dense: [[u64; 3]; 2],
        saved: Option<&'a mut Buffer<T::Factor>>,
        product: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let [outer, inner] = a.structure().declare(work)?.map(address);
        let values = work.read(a.values())?;
        let saved = saved.map(|saved| work.write(saved)).transpose()?;
        let mut launch = |saves: bool| {
            let mut words = arguments::<21>(&[
                &[outer, inner, address(values)],
                dense.as_flattened(),
                &number(alpha),
                &number(beta),
                &self.settings.map(|word| word as u64),
                &[saved.map_or(0, |saved| address(saved)), saves.into()],
            ]);
            // SAFETY: the words are the kernel's `Arguments`, and the caller's promise.
            unsafe { (self.kernel).launch(work, self.settings[1].min(MOST_BLOCKS), &mut words) }
        };
        if saved.is_some() {
            launch(true)?;
        }
        product().and_then(|()| launch(false))
    }
}
