//! Row swaps on the device, which rocSOLVER follows without checking them.

use hip::{Buffer, Error, ErrorKind, Result, Stream, call};

use crate::dense::Dense;
use crate::element::Arithmetic;
use crate::sys::rocblas_operation;
use crate::{Number, Solver};

/// For each matrix and step, the row from 1 that was swapped in.
///
/// No kernel writes the device's copy: it gets only values that the host has checked, outside
/// capture. So it is in range whenever a solve, or the replay of one, reads it.
pub(crate) struct Pivots {
    order: usize,
    host: Vec<i32>,
    device: Buffer<i32>,
}

impl Pivots {
    /// Those that swap nothing.
    pub(crate) fn identity(stream: &Stream, count: usize, order: usize) -> Result<Self> {
        let host = hip::interop::try_collect((0..count * order).map(|at| (at % order + 1) as i32))?;
        Ok(Self {
            order,
            device: stream.upload(&host)?,
            host,
        })
    }

    pub(crate) fn set(&mut self, stream: &Stream, found: &[i32]) -> Result<()> {
        check_range(found, self.order)?;
        stream.upload_into(found, &mut self.device)?;
        self.host.copy_from_slice(found);
        Ok(())
    }

    /// The pairs of rows that one matrix had swapped, in order.
    pub(crate) fn swaps(&self, item: usize) -> impl Iterator<Item = (usize, usize)> {
        let rows = self.host[item * self.order..][..self.order].iter();
        (rows.map(|&row| row as usize - 1).enumerate()).filter(|(step, row)| step != row)
    }

    /// Swaps the top rows of `sides`, and substitutes with both triangles of `factors`.
    pub(crate) fn solve<T: Number>(
        &self,
        solver: &Solver,
        factors: &Dense<T>,
        sides: &mut Dense<T>,
    ) -> Result<()> {
        let ([count, n, columns], [items, rows, k]) = (factors.sizes(), sides.sizes());
        assert!((n as usize, n, count) == (self.order, columns, items) && rows >= n);
        assert_eq!(self.device.len(), count as usize * self.order);
        let (a, b, pivots) = (factors.raw(), sides.raw(), self.device.as_raw());
        let plain = rocblas_operation::rocblas_operation_none;
        let reads = [factors.bytes()?, self.device.as_slice().cast()?];
        // SAFETY: the operands are declared and have these sizes, and the pivots are in range.
        solver.run(
            count,
            &reads,
            [sides.bytes_mut()?],
            |handle, (first, count)| unsafe {
                let (a, b) = (a.skip(first), b.skip(first));
                let pivots = pivots.wrapping_add(first as usize * self.order);
                match count {
                    1 => call!((T::table().getrs)(
                        handle, plain, n, k, a.at, a.leading, pivots, b.at, b.leading
                    )),
                    _ => call! {(T::table().getrs_batch)(
                        handle, plain, n, k, a.at, a.leading, a.stride, pivots, n.into(), b.at,
                        b.leading, b.stride, count
                    )},
                }
            },
        )
    }
}

fn check_range(pivots: &[i32], order: usize) -> Result<()> {
    let Some(wild) = pivots.iter().find(|row| !(1..=order as i32).contains(row)) else {
        return Ok(());
    };
    let message = format_args!("rocSOLVER chose row {wild} of {order} as a pivot");
    Err(Error::new(ErrorKind::Vendor, message))
}

#[cfg(test)]
mod tests {
    #[test]
    fn pivots_outside_the_matrix_are_refused() {
        assert!(super::check_range(&[3, 1, 3], 3).is_ok());
        for wild in [0, 4, -1, i32::MAX] {
            assert!(super::check_range(&[1, wild, 3], 3).is_err());
        }
    }
}
