//! Triangular solves.

use std::ffi::c_void;

use hip::interop::{Submission, refuse_during_capture};
use hip::{
    Buffer, Error, ErrorKind, MatrixView, MatrixViewMut, Result, VectorView, VectorViewMut, call,
};

use super::analysis::Analysis;
use crate::defects::substitution::Substitution;
use crate::dense::{Dense, check_vector};
use crate::descriptor::{DnVec, SpMat};
use crate::element::datatype;
use crate::format::Csr;
use crate::handle::{Aligned, erased};
use crate::kernel::grid;
use crate::operation::{Diagonal, Operation, PLAIN, Triangle};
use crate::sys::{
    self, rocsparse_diag_type, rocsparse_fill_mode, rocsparse_spmat_attribute,
    rocsparse_spsm_stage, rocsparse_spsv_stage,
};
use crate::{CsrMatrix, Index, Number, Sparse, SparseVector};

/// Solves `op(A) * x = alpha * b` for one structure; see [`Sparse::plan_spsv`].
#[derive(Debug)]
pub struct SpsvPlan<T: Number, I: Index = i32>(Solver<T, I, [DnVec; 2]>);

/// Solves `op(A) * X = alpha * B` for one structure and one layout of each dense matrix; see
/// [`Sparse::plan_spsm`].
#[derive(Debug)]
pub struct SpsmPlan<T: Number, I: Index = i32>(Solver<T, I, [Dense; 2]>);

type Solver<T, I, D> = Analysis<Csr, I, Objects<D>, Pivots<T, I>>;

/// The stored diagonal, as a part of the matrix's values, and the detour for entries that rocSPARSE
/// cannot divide by. A unit diagonal needs neither.
type Pivots<T, I> = Option<(SparseVector<T, I>, Substitution)>;

struct Objects<D> {
    operation: Operation,
    a: SpMat,
    /// The right-hand side and the solution.
    dense: D,
    is_empty: bool,
}

/// The dense operands of SpSV or SpSM.
trait Operands: Sized + Send + Sync + 'static {
    type Stage: Copy;

    const ROUTINE: &'static str;
    /// Those that size the workspace, analyse and solve.
    const STAGES: [Self::Stage; 3];

    /// # Safety
    /// What `stage` touches is declared, and the workspace is as large as the first stage asked.
    unsafe fn call<T: Number>(
        objects: &Objects<Self>,
        handle: sys::rocsparse_handle,
        alpha: &T,
        stage: Self::Stage,
        workspace: (*mut usize, *mut c_void),
    ) -> Result<()>;
}

impl Operands for [DnVec; 2] {
    type Stage = rocsparse_spsv_stage;

    const ROUTINE: &'static str = "SpSV";
    const STAGES: [Self::Stage; 3] = [
        Self::Stage::rocsparse_spsv_stage_buffer_size,
        Self::Stage::rocsparse_spsv_stage_preprocess,
        Self::Stage::rocsparse_spsv_stage_compute,
    ];

    unsafe fn call<T: Number>(
        Objects {
            operation,
            a,
            dense: [b, x],
            ..
        }: &Objects<Self>,
        handle: sys::rocsparse_handle,
        alpha: &T,
        stage: Self::Stage,
        (bytes, workspace): (*mut usize, *mut c_void),
    ) -> Result<()> {
        let algorithm = sys::rocsparse_spsv_alg::rocsparse_spsv_alg_default;
        // SAFETY: the caller's promise, and the shapes agree.
        unsafe {
            call!(sys::rocsparse_spsv(
                handle,
                operation.raw::<T>(),
                erased(&Aligned(*alpha)),
                a.as_raw(),
                b.as_raw(),
                x.as_raw(),
                datatype::<T>(),
                algorithm,
                stage,
                bytes,
                workspace
            ))
        }
    }
}

impl Operands for [Dense; 2] {
    type Stage = rocsparse_spsm_stage;

    const ROUTINE: &'static str = "SpSM";
    const STAGES: [Self::Stage; 3] = [
        Self::Stage::rocsparse_spsm_stage_buffer_size,
        Self::Stage::rocsparse_spsm_stage_preprocess,
        Self::Stage::rocsparse_spsm_stage_compute,
    ];

    unsafe fn call<T: Number>(
        objects: &Objects<Self>,
        handle: sys::rocsparse_handle,
        alpha: &T,
        stage: Self::Stage,
        (bytes, workspace): (*mut usize, *mut c_void),
    ) -> Result<()> {
        let (operation, [b, x]) = (objects.operation.raw::<T>(), &objects.dense);
        let algorithm = sys::rocsparse_spsm_alg::rocsparse_spsm_alg_default;
        // SAFETY: the caller's promise, and the shapes agree.
        unsafe {
            call!(sys::rocsparse_spsm(
                handle,
                operation,
                PLAIN,
                erased(&Aligned(*alpha)),
                objects.a.as_raw(),
                b.as_raw(),
                x.as_raw(),
                datatype::<T>(),
                algorithm,
                stage,
                bytes,
                workspace
            ))
        }
    }
}

fn describe<T: Number, I: Index>(
    a: &CsrMatrix<T, I>,
    triangle: Triangle,
    diagonal: Diagonal,
) -> Result<SpMat> {
    let fill = match triangle {
        Triangle::Lower => rocsparse_fill_mode::rocsparse_fill_mode_lower,
        Triangle::Upper => rocsparse_fill_mode::rocsparse_fill_mode_upper,
    };
    let diagonal = match diagonal {
        Diagonal::Stored => rocsparse_diag_type::rocsparse_diag_type_non_unit,
        Diagonal::Unit => rocsparse_diag_type::rocsparse_diag_type_unit,
    };
    let matrix = SpMat::of(a)?;
    for (attribute, value) in [
        (rocsparse_spmat_attribute::rocsparse_spmat_fill_mode, fill.0),
        (
            rocsparse_spmat_attribute::rocsparse_spmat_diag_type,
            diagonal.0,
        ),
    ] {
        let (start, bytes) = (erased(&value), size_of_val(&value));
        // SAFETY: each attribute is a C enumeration, which the call copies.
        unsafe {
            call!(sys::rocsparse_spmat_set_attribute(
                matrix.as_raw(),
                attribute,
                start,
                bytes
            ))
        }?;
    }
    Ok(matrix)
}

impl<T: Number, I: Index, D: Operands> Solver<T, I, D> {
    /// `dense` describes the operands for a matrix of some order, which have `columns` columns.
    fn analyse(
        sparse: &Sparse,
        (triangle, diagonal, operation): (Triangle, Diagonal, Operation),
        a: &CsrMatrix<T, I>,
        columns: usize,
        dense: impl Fn(usize) -> Result<D>,
    ) -> Result<Self> {
        let (stream, structure) = (sparse.stream(), a.structure());
        Self::new(D::ROUTINE, sparse, structure, || {
            let order = structure.order()?;
            let (dense, mut pivots) = (dense(order)?, None);
            if diagonal == Diagonal::Stored {
                let (positions, values) = (structure.find_diagonal(stream)?, stream.zeros(order)?);
                pivots = Some((
                    SparseVector::from_arrays(stream, structure.stored(), &positions, &values)?,
                    Substitution::new::<T, I>(stream, triangle, operation, columns)?,
                ));
            }
            let is_empty = order == 0 || columns == 0;
            let objects = Objects {
                operation,
                a: describe(a, triangle, diagonal)?,
                dense,
                is_empty,
            };
            let stages = [D::STAGES[0], D::STAGES[1]];
            let workspace =
                sparse.preprocess(
                    a,
                    stages,
                    |handle, stage, bytes, workspace| match is_empty {
                        true => Ok(()),
                        // SAFETY: these stages touch only `a` and the workspace.
                        false => unsafe {
                            D::call(&objects, handle, &T::ONE, stage, (bytes, workspace))
                        },
                    },
                )?;
            Ok((objects, (workspace, pivots)))
        })
    }

    /// Waits for the diagonal of `a`, and fails at its first zero.
    fn check_pivots(&self, a: &CsrMatrix<T, I>) -> Result<()> {
        self.lock(a.structure(), |_, pivots| {
            refuse_during_capture("a triangular solve")?;
            let Some((pivots, _)) = pivots else {
                return Ok(());
            };
            self.sparse.gather(a.values(), pivots)?;
            let pivots = self.sparse.stream().download(pivots.values())?;
            let Some(row) = pivots.iter().position(|&pivot| pivot == T::zeroed()) else {
                return Ok(());
            };
            let message = format_args!("the diagonal entry of row {row} is zero");
            Err(Error::new(ErrorKind::ZeroPivot { row }, message))
        })
    }

    /// # Safety
    /// `point` makes the descriptors describe operands that it declares, whose grids are `dense`.
    /// `a` has the analysed structure.
    unsafe fn solve<'a>(
        &'a self,
        (workspace, pivots): (&'a mut Buffer<u8>, &'a mut Pivots<T, I>),
        alpha: T,
        a: &'a CsrMatrix<T, I>,
        dense: [[u64; 3]; 2],
        point: impl FnOnce(&mut Submission<'a>, &D) -> Result<()>,
    ) -> Result<()> {
        refuse_during_capture("a triangular solve")?;
        self.run(workspace, |mut run| {
            let (objects, handle, work) =
                (run.objects, run.call.handle.as_raw(), &mut run.call.work);
            point(work, &objects.dense)?;
            if objects.is_empty {
                return Ok(());
            }
            // SAFETY: the run has the objects to itself, and they describe the declared operands.
            unsafe {
                objects.a.point_at(work.read(a.values())?)?;
                let workspace = (&raw mut run.bytes, run.workspace);
                D::call(objects, handle, &alpha, D::STAGES[2], workspace)?;
                pivots.as_mut().map_or(Ok(()), |(pivots, detour)| {
                    detour.repair(work, alpha, a, pivots.indices(), dense)
                })
            }
        })
    }
}

impl Sparse {
    /// Analyses one triangle of `a` for solves with a vector.
    ///
    /// # Errors
    /// [`ErrorKind::ZeroPivot`] if a [`Diagonal::Stored`] lacks an entry. Also if `a` is not
    /// square, or during graph capture.
    #[doc(alias = "rocsparse_spsv", alias = "csrsv")]
    pub fn plan_spsv<T: Number, I: Index>(
        &self,
        triangle: Triangle,
        diagonal: Diagonal,
        operation: Operation,
        a: &CsrMatrix<T, I>,
    ) -> Result<SpsvPlan<T, I>> {
        refuse_during_capture("planning SpSV")?;
        let vector = || self.stream().zeros::<T>(a.shape()[0]);
        let (b, x) = (vector()?, vector()?);
        let dense = |order| Ok([DnVec::at(b.as_raw(), order)?, DnVec::at(x.as_raw(), order)?]);
        Solver::analyse(self, (triangle, diagonal, operation), a, 1, dense).map(SpsvPlan)
    }

    /// Analyses one triangle of `a` for solves with matrices that are laid out like `b` and `x`.
    /// Each of those is row- or column-major, and only its layout is looked at.
    ///
    /// # Errors
    /// Those of [`Self::plan_spsv`], and if the shapes do not agree.
    #[doc(alias = "rocsparse_spsm", alias = "csrsm")]
    pub fn plan_spsm<'a, T: Number, I: Index>(
        &self,
        triangle: Triangle,
        diagonal: Diagonal,
        operation: Operation,
        a: &CsrMatrix<T, I>,
        b: impl Into<MatrixView<'a, T>>,
        x: impl Into<MatrixView<'a, T>>,
    ) -> Result<SpsmPlan<T, I>> {
        let (b, x) = (b.into(), x.into());
        let dense = |order| {
            let shape = [order, b.columns()];
            Ok([
                Dense::new::<I, _>("B", &b, shape)?,
                Dense::new::<I, _>("X", &x, shape)?,
            ])
        };
        Solver::analyse(self, (triangle, diagonal, operation), a, b.columns(), dense).map(SpsmPlan)
    }
}

impl<T: Number, I: Index> SpsvPlan<T, I> {
    /// Waits for a stored diagonal, checks it for zeros, and then does what [`Self::run`] does.
    ///
    /// # Errors
    /// [`ErrorKind::ZeroPivot`] with the first such row, and `x` is untouched. Also as for
    /// [`Self::run`].
    pub fn solve<'a>(
        &self,
        alpha: T,
        a: &CsrMatrix<T, I>,
        b: impl Into<VectorView<'a, T>>,
        x: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        self.0.check_pivots(a)?;
        self.run(alpha, a, b, x)
    }

    /// Queues the solve of `op(a) * x = alpha * b`, and does not wait. A zero on the diagonal is
    /// divided by, so that element of `x`, and each that depends on it, is infinite or NaN.
    ///
    /// # Errors
    /// If `a` has another structure than the planned one, a vector has the wrong length or is
    /// not contiguous, or during graph capture.
    pub fn run<'a>(
        &self,
        alpha: T,
        a: &CsrMatrix<T, I>,
        b: impl Into<VectorView<'a, T>>,
        x: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        let (b, x, [order, _]) = (b.into(), x.into(), a.shape());
        // SAFETY: the run has the descriptors to itself, and the vectors have their length.
        self.0.lock(a.structure(), |workspace, pivots| unsafe {
            let dense = [grid(&b), grid(&x)];
            self.0
                .solve((workspace, pivots), alpha, a, dense, |work, [from, to]| {
                    check_vector("b", &b, order)?;
                    check_vector("x", &x, order)?;
                    from.point_at(work.read(b)?)?;
                    to.point_at(work.write(x)?).map(drop)
                })
        })
    }
}

impl<T: Number, I: Index> SpsmPlan<T, I> {
    /// As [`SpsvPlan::solve`], for each column.
    ///
    /// # Errors
    /// [`ErrorKind::ZeroPivot`], and as for [`Self::run`].
    pub fn solve<'a>(
        &self,
        alpha: T,
        a: &CsrMatrix<T, I>,
        b: impl Into<MatrixView<'a, T>>,
        x: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        self.0.check_pivots(a)?;
        self.run(alpha, a, b, x)
    }

    /// As [`SpsvPlan::run`], for each column.
    ///
    /// # Errors
    /// If a structure, shape or layout is not the planned one, or during graph capture.
    pub fn run<'a>(
        &self,
        alpha: T,
        a: &CsrMatrix<T, I>,
        b: impl Into<MatrixView<'a, T>>,
        x: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let (b, x) = (b.into(), x.into());
        // SAFETY: the run has the descriptors to itself, and they check the matrices.
        self.0.lock(a.structure(), |workspace, pivots| unsafe {
            let dense = [grid(&b), grid(&x)];
            self.0
                .solve((workspace, pivots), alpha, a, dense, |work, [from, to]| {
                    from.point_at(&b)?;
                    to.point_at(&x)?;
                    work.read(b)?;
                    work.write(x).map(drop)
                })
        })
    }
}
