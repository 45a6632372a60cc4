//! Triangular solves whose diagonal rocSPARSE cannot divide by.
//!
//! After rocSPARSE, one launch reads the diagonal. A second ends at once unless the first found
//! such an entry, and then solves again with one thread for each column. Nothing waits.

use std::sync::Arc;

use hip::interop::{BLOCK, Kernel, Submission};
use hip::{Buffer, Result, Slice, Stream};

use crate::kernel::{Code, address, arguments, number};
use crate::{CsrMatrix, Index, Number, Operation, Triangle};

static CODE: Code = Code::new(include_str!("substitution.hip"));

pub(crate) struct Substitution {
    kernel: Arc<Kernel>,
    /// The columns, and then the kernel's `is_upper`, `transposes` and `conjugates`.
    settings: [u64; 4],
    /// The number of the last run in which the first launch found such an entry.
    flag: Buffer<u64>,
    /// No graph can hold a triangular solve, so each has a number of its own.
    runs: u64,
}

impl Substitution {
    pub(crate) fn new<T: Number, I: Index>(
        stream: &Stream,
        triangle: Triangle,
        operation: Operation,
        columns: usize,
    ) -> Result<Self> {
        Ok(Self {
            kernel: CODE.load::<T, I>(stream)?,
            settings: [
                columns as u64,
                (triangle == Triangle::Upper).into(),
                (operation != Operation::Plain).into(),
                (operation == Operation::Adjoint).into(),
            ],
            flag: stream.zeros(1)?,
            runs: 0,
        })
    }

    /// # Safety
    /// The types are those of `new`, and `diagonal` has the places of the diagonal of `a`. `dense`
    /// is the grids of B and X, which are declared, not empty, and have the planned shape.
    pub(crate) unsafe fn repair<'a, T: Number, I: Index>(
        &'a mut self,
        work: &mut Submission<'a>,
        alpha: T,
        a: &'a CsrMatrix<T, I>,
        diagonal: Slice<'a, I>,
        dense: [[u64; 3]; 2],
    ) -> Result<()> {
        self.runs += 1;
        let (order, columns) = (a.shape()[0], self.settings[0] as usize);
        let [offsets, indices] = a.structure().declare(work)?.map(address);
        let (diagonal, values) = (work.read(diagonal)?, work.read(a.values())?);
        let flag = work.write(&mut self.flag)?;
        for (repairs, threads) in [(0, order), (1, columns)] {
            let mut words = arguments::<20>(&[
                &[offsets, indices, address(diagonal), address(values)],
                dense.as_flattened(),
                &number(alpha),
                &[order as u64],
                &self.settings,
                &[address(flag), self.runs, repairs],
            ]);
            // SAFETY: the words are the kernel's `Arguments`, and the caller's promise.
            unsafe { (self.kernel).launch(work, threads.div_ceil(BLOCK), &mut words) }?;
        }
        Ok(())
    }
}
