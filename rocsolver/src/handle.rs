//! The handle, and how a routine reaches rocSOLVER.

use std::fmt;

use hip::interop::check_launches;
use hip::{BatchView, BatchViewMut, Element, Error, ErrorKind, Result};
use hip::{Library, Slice, SliceMut, Stream, call};
use rocblas::Blas;

use crate::Number;
use crate::dense::{Dense, Part, set_identity};
use crate::shape::{Shape, indexable, require, require_system};
use crate::sys::{self, rocblas_handle};

/// The most matrices in one call. rocSOLVER lays a batch along an axis of the grid that holds
/// 65,535 on some GPUs.
const MOST_ITEMS: i32 = 65_520;

/// The first matrix of a batch that a call is for, and how many.
pub(crate) type Items = (i32, i32);

/// rocSOLVER's major, minor and patch version.
///
/// # Errors
/// If it is not installed, or the platform has none.
#[doc(alias = "rocsolver_get_version_string")]
pub fn version() -> Result<(u32, u32, u32)> {
    let mut text = [0u8; 256];
    // SAFETY: the buffer is one byte longer than the call is told.
    unsafe {
        call!(sys::rocsolver_get_version_string(
            text.as_mut_ptr().cast(),
            text.len() - 1
        ))
    }?;
    hip::interop::parse_version(&text)
}

/// rocSOLVER on one stream.
///
/// Its clones and its factorisations share one rocBLAS handle, and one thread at a time queues work
/// with that. Its routines wait for the stream, because they report how they went.
#[derive(Clone)]
pub struct Solver(Blas);

impl Solver {
    /// Creates a solver whose routines run on `stream`.
    ///
    /// # Errors
    /// If rocSOLVER is not installed or the platform has none, if rocBLAS has no kernels for the
    /// device, if memory runs out, or during graph capture.
    pub fn new(stream: &Stream) -> Result<Self> {
        version()?;
        Self::from_blas(Blas::new(stream)?)
    }

    /// Creates a solver on `blas`'s stream. It shares the handle and its settings with the clones of
    /// `blas`.
    ///
    /// # Errors
    /// As for [`Self::new`].
    pub fn from_blas(blas: Blas) -> Result<Self> {
        hip::interop::refuse_during_capture("creating a solver")?;
        version()?;
        let device = blas.stream().device();
        rocblas::check_kernels(&device)?;
        let any_function = &sys::rocsolver_get_version_string;
        let check = || hip::interop::check_built_in_kernels(any_function, device);
        hip::interop::Resource::create(&device, "creating a solver", check)?;
        Ok(Self(blas))
    }

    /// The stream that its routines run on.
    pub fn stream(&self) -> &Stream {
        self.0.stream()
    }

    /// Lends its rocBLAS handle, for BLAS routines, or for raw rocSOLVER calls through
    /// [`Blas::with_raw`]. A mode that is set on it applies at once to the solver's clones on
    /// other threads too.
    ///
    /// # Errors
    /// If `borrower` fails.
    #[doc(alias = "as_raw")]
    pub fn with_blas<R>(&self, borrower: impl FnOnce(&Blas) -> Result<R>) -> Result<R> {
        borrower(&self.0)
    }

    pub(crate) fn wave_size(&self) -> i32 {
        self.stream().device().properties().wave_size as i32
    }

    /// Gives `fill` an array of `len` zeros on the device, and waits for what it leaves there.
    pub(crate) fn fetch<I: Element>(
        &self,
        len: usize,
        fill: impl FnOnce(SliceMut<'_, I>) -> Result<()>,
    ) -> Result<Vec<I>> {
        let mut values = self.stream().zeros(len)?;
        fill(values.as_slice_mut())?;
        self.stream().download(&values)
    }

    /// Makes `calls` twice on each part of a batch of `count`: to size the workspace, and with
    /// their operands declared.
    pub(crate) fn run<'a>(
        &self,
        count: i32,
        reads: &[Slice<'_, u8>],
        writes: impl IntoIterator<Item = SliceMut<'a, u8>>,
        calls: impl Fn(rocblas_handle, Items) -> Result<()>,
    ) -> Result<()> {
        let calls = |handle| {
            let mut firsts = (0..count).step_by(MOST_ITEMS as usize);
            firsts.try_for_each(|first| calls(handle, (first, MOST_ITEMS.min(count - first))))
        };
        let blas = &self.0;
        blas.with_raw(blas.workspace_bytes(calls)?, |work, handle| {
            for operand in reads {
                work.read(operand)?;
            }
            for operand in writes {
                work.write(operand)?;
            }
            check_launches(Library::Rocsolver, self.stream().device(), || calls(handle))
        })
    }

    /// As [`Self::run`], but with `len` status codes on the device, which it waits for. `calls` gets
    /// the address of the code of its first matrix.
    pub(crate) fn run_for_status<I: Element, const W: usize>(
        &self,
        (count, len): (i32, usize),
        writes: [SliceMut<'_, u8>; W],
        calls: impl Fn(rocblas_handle, Items, *mut I) -> Result<()>,
    ) -> Result<Vec<I>> {
        self.fetch(len, |status: SliceMut<'_, I>| {
            let (raw, writes): (_, [SliceMut<'_, u8>; W]) = (status.as_raw(), writes);
            let writes = writes.into_iter().chain([status.cast()?]);
            self.run(count, &[], writes, |handle, items| {
                calls(handle, items, raw.wrapping_add(items.0 as usize))
            })
        })
    }

    /// Fails now if writing `output` would, so that no other output is written first.
    pub(crate) fn check_writable<T: Number>(&self, output: &mut BatchViewMut<'_, T>) -> Result<()> {
        self.stream().submit()?.write(output).map(drop)
    }

    /// Copies `part` of a factorisation's matrices out, as the factor `name`.
    pub(crate) fn copy_factor<T: Number>(
        &self,
        name: &str,
        from: &Dense<T>,
        part: Part,
        to: BatchViewMut<'_, T>,
    ) -> Result<()> {
        require(name, to.shape(), [from.shape()])?;
        part.copy(self.stream(), from.view()?, to)
    }

    /// Solves systems whose matrices have shape `a`, for `b` or else the identity. `solve` gets
    /// the right-hand sides with enough rows for the solutions too, unless there is nothing to do.
    pub(crate) fn solve_with<T: Number>(
        &self,
        a: Shape,
        b: Option<BatchView<'_, T>>,
        x: BatchViewMut<'_, T>,
        solve: impl FnOnce(&mut Dense<T>) -> Result<()>,
    ) -> Result<()> {
        let (stream, [count, m, n]) = (self.stream(), a);
        match b {
            Some(b) => require_system(a, b.shape(), x.shape())?,
            None => require("the inverse", x.shape(), [[count, n, m]])?,
        }
        let shape = [count, m.max(n), x.shape()[2]];
        indexable(shape)?;
        if x.is_empty() || m == 0 {
            return stream.map((), x, |()| T::default().into());
        }
        let mut sides = match m < n {
            true => Dense::zeros(stream, shape)?,
            // SAFETY: it has m rows, which are all written next.
            false => Dense::over(unsafe { stream.uninit(shape.iter().product()) }?, shape)?,
        };
        let top = sides.view_mut()?.narrow(1, ..m)?;
        match b {
            Some(b) => Part::All.copy(stream, b, top)?,
            None => set_identity(stream, top)?,
        }
        solve(&mut sides)?;
        Part::All.copy(stream, sides.view()?.narrow(1, ..n)?, x)
    }
}

impl fmt::Debug for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rocSOLVER on {:?}", self.stream())
    }
}

/// Turns the first `info` that is not zero into an error, given its matrix and its value.
pub(crate) fn check_info(info: &[i32], error: fn(usize, usize) -> Error) -> Result<()> {
    let failed = info.iter().position(|&code| code != 0);
    failed.map_or(Ok(()), |batch| {
        Err(error(batch, info[batch].unsigned_abs() as usize))
    })
}

pub(crate) fn singular(batch: usize, place: usize) -> Error {
    let index = place - 1;
    let message =
        format_args!("matrix {batch} is singular: its factor's diagonal is zero at {index}");
    Error::new(ErrorKind::Singular { batch, index }, message)
        .with_hint("Solver::svd finds its rank and its null space")
}

pub(crate) fn not_converged(batch: usize, _: usize) -> Error {
    let message = format_args!("the iteration on matrix {batch} did not converge");
    Error::new(ErrorKind::NotConverged { batch }, message).with_hint("try a wider element type")
}

#[cfg(test)]
mod tests {
    use super::{ErrorKind, check_info, not_converged};

    #[test]
    fn the_first_unconverged_matrix_is_named() {
        assert!(check_info(&[0, 0], not_converged).is_ok());
        let error = check_info(&[0, 3, 1], not_converged).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotConverged { batch: 1 });
    }
}
