//! NaN that SpMM makes of the zeros with which it pads rows.
//!
//! They stand in the first column, or column of blocks, so they meet the first rows of B. A launch
//! after the product reads those rows, and computes again each column in which they are not
//! finite. Unless beta is zero, a launch before it saves those columns of C. Nothing waits.

use std::sync::Arc;

use hip::bytemuck::Zeroable;
use hip::interop::{Kernel, Submission, is_capturing};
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
    /// It is empty until a run has a beta.
    saved: Buffer<u8>,
    /// Memory that was made during a capture has no value outside that graph.
    is_in_graph: bool,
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
            saved: stream.zeros(0)?,
            is_in_graph: false,
        }))
    }

    /// Allocates what a run with `beta` needs.
    pub(crate) fn reserve<T: Number>(&mut self, stream: &Stream, beta: T) -> Result<()> {
        let [rows, columns, ..] = self.settings;
        let bytes = usize::from(beta != T::zeroed()) * rows * columns * size_of::<T>();
        if self.saved.len() < bytes || self.is_in_graph {
            // SAFETY: only the kernel reads it, and only what it has saved in the same run.
            self.saved = unsafe { stream.uninit(bytes) }?;
            self.is_in_graph = is_capturing();
        }
        Ok(())
    }

    /// Queues rocSPARSE's `product`, and the launches round it.
    ///
    /// # Safety
    /// `a` has the types and the structure that `new` saw, and `reserve` has had this beta. `dense`
    /// is the grids of B and C, which are declared and have the planned shapes.
    pub(crate) unsafe fn around<'a, F: Format, T: Value, I: Index>(
        &'a mut self,
        work: &mut Submission<'a>,
        [alpha, beta]: [T::Factor; 2],
        a: &'a SparseMatrix<F, T, I>,
        dense: [[u64; 3]; 2],
        product: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let [outer, inner] = a.structure().declare(work)?.map(address);
        let (values, saved) = (work.read(a.values())?, work.write(&mut self.saved)?);
        let mut launch = |saves: bool| {
            let mut words = arguments::<21>(&[
                &[outer, inner, address(values)],
                dense.as_flattened(),
                &number(alpha),
                &number(beta),
                &self.settings.map(|word| word as u64),
                &[address(saved), saves.into()],
            ]);
            // SAFETY: the words are the kernel's `Arguments`, and the caller's promise.
            unsafe { (self.kernel).launch(work, self.settings[1].min(MOST_BLOCKS), &mut words) }
        };
        if beta != T::Factor::zeroed() {
            launch(true)?;
        }
        product().and_then(|()| launch(false))
    }
}
