//! A product of dense matrices, at the entries of a sparse one.

use std::marker::PhantomData;

use hip::bytemuck::Zeroable;
use hip::{Buffer, MatrixView, Result, call};
use rocm_core::Function;

use super::analysis::Analysis;
use crate::dense::Dense;
use crate::descriptor::SpMat;
use crate::element::datatype;
use crate::element::sealed::Number as _;
use crate::format::Csr;
use crate::handle::{Aligned, erased};
use crate::operation::PLAIN;
use crate::{CsrMatrix, Index, Sparse, Value, sys};

/// `C = alpha * A * B + beta * C` at the entries of a sparse `C`, for one structure and one layout
/// of each dense matrix; see [`Sparse::plan_sddmm`].
#[derive(Debug)]
pub struct SddmmPlan<T, I: Index = i32> {
    analysis: Analysis<Csr, I, Objects>,
    values: PhantomData<T>,
}

struct Objects {
    a: Dense,
    b: Dense,
    c: SpMat,
    is_empty: bool,
}

/// The three functions of SDDMM differ in their last argument alone.
type Stage<Last> = unsafe extern "C" fn(
    sys::rocsparse_handle,
    sys::rocsparse_operation,
    sys::rocsparse_operation,
    *const std::ffi::c_void,
    sys::rocsparse_const_dnmat_descr,
    sys::rocsparse_const_dnmat_descr,
    *const std::ffi::c_void,
    sys::rocsparse_spmat_descr,
    sys::rocsparse_datatype,
    sys::rocsparse_sddmm_alg,
    *mut Last,
) -> sys::rocsparse_status;

impl Objects {
    /// # Safety
    /// What `stage` touches is declared, and `last` is the size or workspace that it takes.
    unsafe fn call<T: Value, Last>(
        &self,
        handle: sys::rocsparse_handle,
        [alpha, beta]: &[T::Factor; 2],
        stage: &Function<Stage<Last>>,
        last: *mut Last,
    ) -> Result<()> {
        if self.is_empty {
            return Ok(());
        }
        let algorithm = sys::rocsparse_sddmm_alg::rocsparse_sddmm_alg_default;
        let (a, b, c) = (self.a.as_raw(), self.b.as_raw(), self.c.as_raw());
        // SAFETY: the caller's promise, and the shapes agree.
        unsafe {
            call!((stage)(
                handle,
                PLAIN,
                PLAIN,
                erased(&Aligned(*alpha)),
                a,
                b,
                erased(&Aligned(*beta)),
                c,
                datatype::<T::Factor>(),
                algorithm,
                last
            ))
        }
    }
}

impl Sparse {
    /// Analyses the structure of `c` for sampled products of matrices that are laid out like `a`
    /// and `b`. Each of those is row- or column-major, and only its layout is looked at.
    ///
    /// # Errors
    /// If the shapes do not agree, or during graph capture.
    #[doc(alias = "rocsparse_sddmm")]
    pub fn plan_sddmm<'a, T: Value, I: Index>(
        &self,
        a: impl Into<MatrixView<'a, T>>,
        b: impl Into<MatrixView<'a, T>>,
        c: &CsrMatrix<T::Factor, I>,
    ) -> Result<SddmmPlan<T, I>> {
        let (a, b, [rows, columns]) = (a.into(), b.into(), c.shape());
        let analysis = Analysis::new("SDDMM", self, c.structure(), || {
            let objects = Objects {
                a: Dense::new::<I, _>("A", &a, [rows, a.columns()])?,
                b: Dense::new::<I, _>("B", &b, [a.columns(), columns])?,
                c: SpMat::of(c)?,
                is_empty: c.values().is_empty(),
            };
            let ones = &[T::Factor::ONE; 2];
            // SAFETY: these stages touch only the structure of `c` and the workspace.
            let workspace = self.preprocess(
                c,
                [true, false],
                |handle, sizing, bytes, workspace| unsafe {
                    match sizing {
                        true => objects.call::<T, _>(
                            handle,
                            ones,
                            &sys::rocsparse_sddmm_buffer_size,
                            bytes,
                        ),
                        false => objects.call::<T, _>(
                            handle,
                            ones,
                            &sys::rocsparse_sddmm_preprocess,
                            workspace,
                        ),
                    }
                },
            )?;
            Ok((objects, (workspace, ())))
        })?;
        Ok(SddmmPlan {
            analysis,
            values: PhantomData,
        })
    }
}

impl<T: Value, I: Index> SddmmPlan<T, I> {
    /// Queues `c = alpha * a * b + beta * c` at the entries of `c`. A graph can capture it.
    ///
    /// # Errors
    /// If a structure, shape or layout is not the planned one.
    pub fn run<'a>(
        &self,
        alpha: T::Factor,
        a: impl Into<MatrixView<'a, T>>,
        b: impl Into<MatrixView<'a, T>>,
        beta: T::Factor,
        c: &mut CsrMatrix<T::Factor, I>,
    ) -> Result<()> {
        let (operands, zero) = ([a.into(), b.into()], T::Factor::zeroed());
        self.analysis.lock(&c.structure().clone(), |workspace, ()| {
            // rocSPARSE multiplies the old values even by zero, which keeps a NaN.
            if beta == zero {
                self.submit(workspace, operands, None, c)?;
                self.analysis.sparse.stream().fill(c.values_mut(), zero)?;
            }
            self.submit(workspace, operands, Some([alpha, beta]), c)
        })
    }

    /// Checks and declares the operands, and queues the product if there are `factors`.
    fn submit(
        &self,
        workspace: &mut Buffer<u8>,
        [a, b]: [MatrixView<'_, T>; 2],
        factors: Option<[T::Factor; 2]>,
        c: &mut CsrMatrix<T::Factor, I>,
    ) -> Result<()> {
        self.analysis.run(workspace, |run| {
            let (mut call, objects) = (run.call, run.objects);
            // SAFETY: the run has the objects to itself, and they describe the declared operands.
            unsafe {
                objects.a.point_at(&a)?;
                objects.b.point_at(&b)?;
                call.work.read(a)?;
                call.work.read(b)?;
                objects.c.point_at(call.work.write(c.values_mut())?)?;
                factors.map_or(Ok(()), |factors| {
                    let stage = &sys::rocsparse_sddmm;
                    objects.call::<T, _>(call.handle.as_raw(), &factors, stage, run.workspace)
                })
            }
        })
    }
}
