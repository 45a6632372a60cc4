//! Tridiagonal solves.

use hip::{Buffer, Error, ErrorKind, Matrix, MatrixViewMut, Order, Result, VectorView, call};

use crate::context::scratch;
use crate::dense::check_shape;
use crate::element::check_fits;
use crate::{Number, Sparse};

/// The most blocks that a kernel's grid has along its second axis.
const MOST_COLUMNS: usize = 65535;

/// Solves tridiagonal systems of one shape, with pivoting; see [`Sparse::plan_tridiagonal`].
#[derive(Debug)]
pub struct TridiagonalPlan<T: Number> {
    sparse: Sparse,
    shape: [usize; 2],
    /// rocSPARSE wants at least two rows, three diagonals of one length with zeros where they
    /// leave the matrix, and column-major right-hand sides. These are the operands in that form.
    diagonals: [Buffer<T>; 3],
    columns: Matrix<T>,
    workspace: Buffer<u8>,
    /// Whether a graph has those operands. A replay could come between the steps of a run.
    is_in_graph: bool,
}

impl Sparse {
    /// Prepares for systems of `order` rows with `columns` right-hand sides.
    ///
    /// # Errors
    /// If there are over 65,535 columns or 2³⁰ elements, memory runs out, or during graph capture.
    #[doc(alias = "rocsparse_sgtsv", alias = "rocsparse_dgtsv")]
    pub fn plan_tridiagonal<T: Number>(
        &self,
        order: usize,
        columns: usize,
    ) -> Result<TridiagonalPlan<T>> {
        TridiagonalPlan::new(self, [order, columns]).map_err(|error| {
            error.context(format_args!(
                "planning a tridiagonal solve for {order}x{columns}"
            ))
        })
    }
}

impl<T: Number> TridiagonalPlan<T> {
    fn new(sparse: &Sparse, shape @ [order, count]: [usize; 2]) -> Result<Self> {
        hip::interop::refuse_during_capture("making a plan")?;
        let (stream, rows) = (sparse.stream(), order.max(2));
        // rocSPARSE pads the rows to whole blocks, and counts the padded elements in 32 bits.
        let padded = rows
            .saturating_mul(2)
            .max(4096)
            .saturating_mul(count.max(1));
        if count > MOST_COLUMNS || check_fits::<i32>(padded, "elements").is_err() {
            return Err(
                Error::new(ErrorKind::Overflow, "that is too large for rocSPARSE")
                    .with_hint("solve for fewer columns at a time"),
            );
        }
        let diagonals = [
            stream.zeros(rows)?,
            stream.full(rows, T::ONE)?,
            stream.zeros(rows)?,
        ];
        let columns = Matrix::<T>::zeros_with_order(stream, [rows, count], Order::ColumnMajor)?;
        let [lower, main, upper] = diagonals
            .each_ref()
            .map(|diagonal| diagonal.as_raw().cast());
        let (m, n, b) = (rows as i32, count as i32, columns.as_raw().cast());
        // SAFETY: the call reads no operand, and `bytes` is writable.
        let workspace = sparse.workspace(|handle, bytes| unsafe {
            call!((T::GTSV_SIZE)(
                handle, m, n, lower, main, upper, b, m, bytes
            ))
        })?;
        Ok(Self {
            sparse: sparse.clone(),
            shape,
            diagonals,
            columns,
            workspace,
            is_in_graph: false,
        })
    }

    /// Queues the solve, which replaces `b` with the solution. A graph can capture it, and keeps
    /// the plan's memory, so the next run outside one allocates.
    ///
    /// `lower` and `upper` are one shorter than `diagonal`, and every operand may have any strides.
    /// rocSPARSE does not report a singular matrix: the solution is then meaningless.
    ///
    /// # Errors
    /// If a shape is not the planned one.
    pub fn run<'a>(
        &mut self,
        lower: impl Into<VectorView<'a, T>>,
        diagonal: impl Into<VectorView<'a, T>>,
        upper: impl Into<VectorView<'a, T>>,
        b: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let [order, columns] = self.shape;
        self.queue([lower.into(), diagonal.into(), upper.into()], b.into())
            .map_err(|error| {
                error.context(format_args!("a tridiagonal solve for {order}x{columns}"))
            })
    }

    fn queue(&mut self, given: [VectorView<'_, T>; 3], mut b: MatrixViewMut<'_, T>) -> Result<()> {
        let capturing = hip::interop::is_capturing();
        if self.is_in_graph && !capturing {
            *self = Self::new(&self.sparse, self.shape)?;
        }
        self.is_in_graph = capturing;
        let ([order, count], stream) = (self.shape, self.sparse.stream());
        let short = order.saturating_sub(1);
        let parts = [
            ("the lower diagonal", 1, short),
            ("the diagonal", 0, order),
            ("the upper diagonal", 0, short),
        ];
        for ((name, _, len), diagonal) in parts.iter().zip(&given) {
            check_shape(name, diagonal, [*len])?;
        }
        check_shape("B", &b, self.shape)?;
        if b.is_empty() {
            return Ok(());
        }
        for (((_, start, len), from), to) in parts.into_iter().zip(given).zip(&mut self.diagonals) {
            stream.copy(from, to.slice_mut(start..start + len)?)?;
        }
        if order == 1 {
            // An earlier singular system may have left NaN in the added row.
            stream.fill(self.columns.row_mut(1)?, T::zeroed())?;
        }
        stream.copy(b.view(), self.columns.slice_mut(..order, ..)?)?;
        let (m, n) = (self.columns.rows() as i32, count as i32);
        self.sparse.with_raw(|work, handle| {
            let [lower, main, upper] = self
                .diagonals
                .each_ref()
                .map(|diagonal| work.read(diagonal));
            let (lower, main, upper) = (lower?.cast(), main?.cast(), upper?.cast());
            let (columns, workspace) = (
                work.write(&mut self.columns)?.cast(),
                scratch(work, &mut self.workspace)?,
            );
            // SAFETY: the operands are the plan's own, and have the sizes that it asked about.
            unsafe {
                call!((T::GTSV)(
                    handle, m, n, lower, main, upper, columns, m, workspace
                ))
            }
        })?;
        stream.copy(self.columns.slice(..order, ..)?, b.view_mut())
    }
}
