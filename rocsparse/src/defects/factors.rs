//! Checking rocSPARSE's incomplete factors.

use hip::interop::BLOCK;
use hip::{Error, ErrorKind, Result, Stream};

use crate::kernel::{Code, address};
use crate::{CsrMatrix, Number};

static CODE: Code = Code::new(include_str!("factors.hip"));

/// What can be wrong with a row, as the kernel numbers it.
const NOT_FINITE: u64 = 0;
const NEGATIVE: u64 = 1;
const TOO_LARGE: u64 = 2;
const ZERO: u64 = 3;
const UNSAFE_PIVOT: u64 = 4;

#[derive(Clone, Copy)]
enum Task {
    CheckVendor,
    Factor,
    CheckOurs,
}

/// Waits for one launch that checks each row of rocSPARSE's `factors` of `a`. If rocSPARSE may
/// have divided wrongly, one thread computes them again.
///
/// # Safety
/// The matrices share a square structure that is not empty, and has its whole diagonal.
pub(crate) unsafe fn verify<T: Number>(
    stream: &Stream,
    [is_cholesky, is_mirrored]: [bool; 2],
    a: &CsrMatrix<T>,
    factors: &mut CsrMatrix<T>,
) -> Result<()> {
    let (kernel, order) = (CODE.load::<T, i32>(stream)?, a.shape()[0]);
    let mut run = |tasks: &[Task]| {
        let mut first_fault = stream.full(1, u64::MAX)?;
        for &task in tasks {
            let mut work = stream.submit()?;
            let [offsets, indices] = a.structure().declare(&mut work)?.map(address);
            let mut words = [
                offsets,
                indices,
                address(work.read(a.values())?),
                address(work.write(factors.values_mut())?),
                order as u64,
                is_cholesky.into(),
                is_mirrored.into(),
                task as u64,
                address(work.write(&mut first_fault)?),
            ];
            // SAFETY: the words are the kernel's `Arguments`, and the caller's promise.
            unsafe { kernel.launch(&mut work, order.div_ceil(BLOCK), &mut words) }?;
        }
        stream.download(&first_fault).map(|words| words[0])
    };
    let mut found = run(&[Task::CheckVendor])?;
    if matches!(found % 8, TOO_LARGE | UNSAFE_PIVOT) {
        found = run(&[Task::Factor, Task::CheckOurs])?;
    }
    let (row, shift) = (
        found as usize / 8,
        "add to the diagonal, or reorder the matrix",
    );
    let (kind, fault, hint) = match found % 8 {
        NOT_FINITE => (
            ErrorKind::InvalidArgument,
            "holds NaN or infinity",
            "check the values",
        ),
        NEGATIVE => {
            let (batch, order) = (0, row + 1);
            (
                ErrorKind::NotPositiveDefinite { batch, order },
                "has a negative pivot",
                shift,
            )
        }
        TOO_LARGE => (
            ErrorKind::Overflow,
            "of the factors is too large for its type",
            "scale the matrix, or use a wider type",
        ),
        ZERO => (ErrorKind::ZeroPivot { row }, "has a zero pivot", shift),
        _ => return Ok(()),
    };
    Err(Error::new(kind, format_args!("row {row} {fault}")).with_hint(hint))
}
