//! Tridiagonal solves, by a kernel of our own: [`crate::defects`] says why.

use std::sync::Arc;

use hip::interop::{BLOCK, Kernel, Lock, is_capturing, refuse_during_capture};
use hip::{Buffer, Error, ErrorKind, MatrixViewMut, Result, Stream, VectorView};

use crate::dense::check_shape;
use crate::kernel::{Code, address, arguments, grid};
use crate::{Number, Sparse};

static CODE: Code = Code::new(include_str!("tridiagonal.hip"));

/// The words of [`Memory::statuses`]: for the solve in progress, for a `run`, and for `check`. A
/// graph's replay can come between a `run` and its wait, so those two do not share a word.
const CURRENT: usize = 0;
const AWAITED: usize = 1;
const QUEUED: usize = 2;

/// Solves tridiagonal systems of one shape, by Gaussian elimination with partial pivoting; see
/// [`Sparse::plan_tridiagonal`].
#[derive(Debug)]
pub struct TridiagonalPlan<T: Number> {
    stream: Stream,
    shape: [usize; 2],
    kernel: Arc<Kernel>,
    /// The levels of the kernel's tree, from the matrix's own to one of a single link.
    levels: Vec<Level>,
    memory: Lock<Memory<T>>,
}

#[derive(Debug)]
struct Memory<T: Number> {
    links: Buffer<u64>,
    pairs: Buffer<T>,
    statuses: Buffer<u64>,
}

/// How many links a level has, and where its parts of the two buffers start.
#[derive(Clone, Copy, Debug, Default)]
struct Level {
    count: usize,
    links: usize,
    pairs: usize,
}

impl Sparse {
    /// Prepares for systems of `order` rows with `columns` right-hand sides.
    ///
    /// # Errors
    /// If memory runs out, or during graph capture.
    #[doc(alias = "gtsv", alias = "rocsparse_sgtsv", alias = "rocsparse_dgtsv")]
    pub fn plan_tridiagonal<T: Number>(
        &self,
        order: usize,
        columns: usize,
    ) -> Result<TridiagonalPlan<T>> {
        TridiagonalPlan::new(self.stream(), [order, columns]).map_err(|error| {
            error.context(format_args!(
                "planning a tridiagonal solve for {order}x{columns}"
            ))
        })
    }
}

impl<T: Number> TridiagonalPlan<T> {
    /// The kernel's `FAN`, and the words in its `Link`.
    const FAN: usize = if size_of::<T>() > 8 { 4 } else { 8 };
    const LINK: usize = size_of::<T>() + 1;

    fn new(stream: &Stream, shape @ [order, columns]: [usize; 2]) -> Result<Self> {
        refuse_during_capture("making a plan")?;
        let (mut count, mut links, mut pairs) = (order.div_ceil(2), 0usize, 0usize);
        let mut levels = vec![Level {
            count,
            links,
            pairs,
        }];
        while count > 1 || levels.len() == 1 {
            count = count.div_ceil(Self::FAN);
            levels.push(Level {
                count,
                links,
                pairs,
            });
            // A length that saturates cannot be allocated.
            links = links.saturating_add(count.saturating_mul(Self::LINK));
            pairs = pairs.saturating_add((2 * count + 2).saturating_mul(columns));
        }
        let memory = Memory {
            links: stream.zeros(links)?,
            pairs: stream.zeros(pairs)?,
            statuses: stream.zeros(3)?,
        };
        Ok(Self {
            stream: stream.clone(),
            shape,
            levels,
            memory: Lock::new("the tridiagonal plan", memory),
            kernel: CODE.load::<T, i32>(stream)?,
        })
    }

    /// Replaces `b` with the solution, and waits to learn whether there is one.
    ///
    /// `lower` and `upper` are one shorter than `diagonal`, and every operand may have any strides.
    /// A graph can capture it, and it then does what [`Self::enqueue`] does.
    ///
    /// # Errors
    /// [`ErrorKind::Singular`] if a pivot is exactly zero, [`ErrorKind::InvalidArgument`] if the
    /// matrix holds NaN or infinity, or if a shape is not the planned one. `b` is then untouched.
    pub fn run<'a>(
        &self,
        lower: impl Into<VectorView<'a, T>>,
        diagonal: impl Into<VectorView<'a, T>>,
        upper: impl Into<VectorView<'a, T>>,
        b: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let (bands, b) = ([lower.into(), diagonal.into(), upper.into()], b.into());
        self.lock(|memory| match is_capturing() {
            true => self.queue(memory, bands, b, QUEUED),
            false => (self.queue(memory, bands, b, AWAITED))
                .and_then(|()| self.take_report(memory, AWAITED)),
        })
    }

    /// As [`Self::run`], but does not wait. A matrix that `run` would refuse fills `b` with NaN,
    /// and is reported by the next [`Self::check`].
    ///
    /// # Errors
    /// If a shape is not the planned one.
    pub fn enqueue<'a>(
        &self,
        lower: impl Into<VectorView<'a, T>>,
        diagonal: impl Into<VectorView<'a, T>>,
        upper: impl Into<VectorView<'a, T>>,
        b: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let (bands, b) = ([lower.into(), diagonal.into(), upper.into()], b.into());
        self.lock(|memory| self.queue(memory, bands, b, QUEUED))
    }

    /// Waits for the solves that were enqueued or replayed since the last check.
    ///
    /// # Errors
    /// What [`Self::run`] would have given for the first that failed, or during graph capture.
    pub fn check(&self) -> Result<()> {
        self.lock(|memory| self.take_report(memory, QUEUED))
    }

    fn lock(&self, work: impl FnOnce(&mut Memory<T>) -> Result<()>) -> Result<()> {
        let [order, columns] = self.shape;
        (self.memory.lock().and_then(|mut memory| work(&mut memory))).map_err(|error| {
            error.context(format_args!("a tridiagonal solve for {order}x{columns}"))
        })
    }

    fn take_report(&self, memory: &mut Memory<T>, report: usize) -> Result<()> {
        let report = memory.statuses.slice_mut(report..=report)?;
        let error = match self.stream.download(&report)?[0] {
            0 => return Ok(()),
            u64::MAX => Error::new(
                ErrorKind::InvalidArgument,
                "the matrix holds NaN or infinity",
            ),
            status => {
                let index = status as usize - 2;
                let message = format_args!("the matrix is singular: pivot {index} is zero");
                Error::new(ErrorKind::Singular { batch: 0, index }, message)
            }
        };
        self.stream.fill(report, 0).and(Err(error))
    }

    fn queue(
        &self,
        memory: &mut Memory<T>,
        bands: [VectorView<'_, T>; 3],
        b: MatrixViewMut<'_, T>,
        report: usize,
    ) -> Result<()> {
        let [order, columns] = self.shape;
        let short = order.saturating_sub(1);
        check_shape("the lower diagonal", &bands[0], [short])?;
        check_shape("the diagonal", &bands[1], [order])?;
        check_shape("the upper diagonal", &bands[2], [short])?;
        check_shape("B", &b, self.shape)?;
        if b.is_empty() {
            return Ok(());
        }
        let (grids, sides) = (bands.map(|band| grid(&band)), grid(&b));
        let [down, across] = b.strides().map(isize::unsigned_abs);
        // One submission holds every launch, so no replay comes between them.
        let mut work = self.stream.submit()?;
        for band in bands {
            work.read(band)?;
        }
        work.write(b)?;
        let (links, pairs) = (
            work.write(&mut memory.links)?,
            work.write(&mut memory.pairs)?,
        );
        let statuses = work.write(&mut memory.statuses)?;
        let [status, reported] = [CURRENT, report].map(|at| address(statuses.wrapping_add(at)));
        let level = |level: Level| {
            let (links, pairs) = (
                links.wrapping_add(level.links),
                pairs.wrapping_add(level.pairs),
            );
            [address(links), address(pairs), level.count as u64]
        };
        let up = (0..self.levels.len() - 1).map(|depth| (depth, false));
        let down_again = up.clone().rev().map(|(depth, _)| (depth, true));
        for (depth, descends) in up.chain(down_again) {
            let next = self.levels[depth + 1];
            let mut words = arguments::<26>(&[
                grids.as_flattened(),
                &sides,
                &[order as u64, columns as u64, (across < down).into()],
                &level(self.levels[depth]),
                &level(next),
                &[2 * Self::FAN.pow(depth as u32) as u64, descends.into()],
                &[status, reported, (report == QUEUED).into()],
            ]);
            let blocks = (next.count * columns).div_ceil(BLOCK);
            // SAFETY: the words are the kernel's `Arguments`. The operands are declared and have
            // the planned shapes, for which `new` gave each level its links and pairs.
            unsafe { self.kernel.launch(&mut work, blocks, &mut words) }?;
        }
        Ok(())
    }
}
