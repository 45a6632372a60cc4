//! A sparse matrix times a dense matrix.

use std::ffi::c_void;
use std::marker::PhantomData;

use hip::{Buffer, Error, ErrorKind, MatrixView, MatrixViewMut, Result, call};

use super::analysis::Analysis;
use crate::defects::padding::Padding;
use crate::dense::Dense;
use crate::descriptor::SpMat;
use crate::element::datatype;
use crate::element::sealed::Number as _;
use crate::format::{Format, Kind};
use crate::handle::{Aligned, erased};
use crate::kernel::grid;
use crate::operation::{Operation, PLAIN};
use crate::sys::{self, rocsparse_spmm_stage as Stage};
use crate::{Index, Sparse, SparseMatrix, Value};

/// `C = alpha * op(A) * B + beta * C`, for one structure and one layout of each dense matrix; see
/// [`Sparse::plan_spmm`].
#[derive(Debug)]
pub struct SpmmPlan<F: Format, T, I: Index = i32> {
    analysis: Analysis<F, I, Objects>,
    padding: Option<Padding>,
    values: PhantomData<T>,
}

struct Objects {
    operation: Operation,
    a: SpMat,
    b: Dense,
    c: Dense,
    is_empty: bool,
}

impl Objects {
    /// # Safety
    /// What `stage` touches is declared, and `workspace` is as large as the first stage asked.
    unsafe fn call<T: Value>(
        &self,
        handle: sys::rocsparse_handle,
        [alpha, beta]: &[T::Factor; 2],
        stage: Stage,
        (bytes, workspace): (*mut usize, *mut c_void),
    ) -> Result<()> {
        if self.is_empty {
            return Ok(());
        }
        let algorithm = sys::rocsparse_spmm_alg::rocsparse_spmm_alg_default;
        // SAFETY: the caller's promise, and the shapes agree.
        unsafe {
            call!(sys::rocsparse_spmm(
                handle,
                self.operation.raw::<T>(),
                PLAIN,
                erased(&Aligned(*alpha)),
                self.a.as_raw(),
                self.b.as_raw(),
                erased(&Aligned(*beta)),
                self.c.as_raw(),
                datatype::<T::Factor>(),
                algorithm,
                stage,
                bytes,
                workspace
            ))
        }
    }
}

impl Sparse {
    /// Analyses the structure of `a` for products with matrices that are laid out like `b` and
    /// `c`. Each of those is row- or column-major, and only its layout is looked at.
    ///
    /// # Errors
    /// If the shapes do not agree, `a` is ELL or transposed BSR, or during graph capture.
    #[doc(alias = "rocsparse_spmm", alias = "csrmm")]
    pub fn plan_spmm<'a, F: Format, T: Value, I: Index>(
        &self,
        operation: Operation,
        a: &SparseMatrix<F, T, I>,
        b: impl Into<MatrixView<'a, T>>,
        c: impl Into<MatrixView<'a, T::Factor>>,
    ) -> Result<SpmmPlan<F, T, I>> {
        let (b, c) = (b.into(), c.into());
        let analysis = Analysis::new("SpMM", self, a.structure(), || {
            if F::KIND == Kind::Ell {
                return Err(
                    Error::new(ErrorKind::Unsupported, "rocSPARSE has no SpMM for ELL")
                        .with_hint("convert the matrix to CSR"),
                );
            }
            let [rows, inner] = operation.shape(a.structure())?;
            let objects = Objects {
                operation,
                b: Dense::new::<I, _>("B", &b, [inner, b.columns()])?,
                c: Dense::new::<I, _>("C", &c, [rows, b.columns()])?,
                a: SpMat::of(a)?,
                is_empty: c.is_empty(),
            };
            let stages = [
                Stage::rocsparse_spmm_stage_buffer_size,
                Stage::rocsparse_spmm_stage_preprocess,
            ];
            // SAFETY: these stages touch only `a` and the workspace.
            let workspace =
                self.preprocess(a, stages, |handle, stage, bytes, workspace| unsafe {
                    objects.call::<T>(handle, &[T::Factor::ONE; 2], stage, (bytes, workspace))
                })?;
            Ok((objects, (workspace, ())))
        })?;
        Ok(SpmmPlan {
            analysis,
            padding: Padding::new(self.stream(), operation, a, c.shape())?,
            values: PhantomData,
        })
    }
}

impl<F: Format, T: Value, I: Index> SpmmPlan<F, T, I> {
    /// Queues `c = alpha * op(a) * b + beta * c`. A graph can capture it.
    ///
    /// # Errors
    /// If a structure, shape or layout is not the planned one.
    pub fn run<'a>(
        &self,
        alpha: T::Factor,
        a: &SparseMatrix<F, T, I>,
        b: impl Into<MatrixView<'a, T>>,
        beta: T::Factor,
        c: impl Into<MatrixViewMut<'a, T::Factor>>,
    ) -> Result<()> {
        let (b, c, factors) = (b.into(), c.into(), [alpha, beta]);
        self.analysis.lock(a.structure(), |workspace, ()| {
            self.queue(workspace, factors, a, b, c)
        })
    }

    fn queue(
        &self,
        workspace: &mut Buffer<u8>,
        factors @ [_, beta]: [T::Factor; 2],
        a: &SparseMatrix<F, T, I>,
        b: MatrixView<'_, T>,
        c: MatrixViewMut<'_, T::Factor>,
    ) -> Result<()> {
        let (padding, dense) = (self.padding.as_ref(), [grid(&b), grid(&c)]);
        let stream = self.analysis.sparse.stream();
        let mut saved = padding.map_or(Ok(None), |padding| padding.scratch(stream, beta))?;
        self.analysis.run(workspace, |mut run| {
            let (objects, handle, work) =
                (run.objects, run.call.handle.as_raw(), &mut run.call.work);
            // SAFETY: the run has the objects to itself, and they describe the declared operands,
            // which have the shapes that the padding was made for.
            unsafe {
                objects.b.point_at(&b)?;
                objects.c.point_at(&c)?;
                objects.a.point_at(work.read(a.values())?)?;
                work.read(b)?;
                work.write(c)?;
                let stage = Stage::rocsparse_spmm_stage_compute;
                let mut product =
                    || objects.call::<T>(handle, &factors, stage, (&mut run.bytes, run.workspace));
                match padding {
                    Some(padding) => {
                        padding.around(work, factors, a, dense, saved.as_mut(), product)
                    }
                    None => product(),
                }
            }
        })
    }
}
