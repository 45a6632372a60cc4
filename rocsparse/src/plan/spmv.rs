//! A sparse matrix times a dense vector.

use std::marker::PhantomData;
use std::ptr::null_mut;

use hip::interop::Object;
use hip::{Buffer, Result, VectorView, VectorViewMut, call};

use super::analysis::Analysis;
use crate::dense::check_vector;
use crate::descriptor::{DnVec, SpMat};
use crate::element::datatype;
use crate::element::sealed::Number as _;
use crate::format::{Format, Kind};
use crate::handle::{Aligned, erased, scratch};
use crate::sys::{self, rocsparse_spmv_alg, rocsparse_spmv_input, rocsparse_v2_spmv_stage};
use crate::{Index, Operation, Sparse, SparseMatrix, Value};

const ANALYSIS: rocsparse_v2_spmv_stage = rocsparse_v2_spmv_stage::rocsparse_v2_spmv_stage_analysis;
const COMPUTE: rocsparse_v2_spmv_stage = rocsparse_v2_spmv_stage::rocsparse_v2_spmv_stage_compute;

/// `y = alpha * op(A) * x + beta * y`, for one structure; see [`Sparse::plan_spmv`].
#[derive(Debug)]
pub struct SpmvPlan<F: Format, T, I: Index = i32> {
    /// It has no objects if the result is empty.
    analysis: Analysis<F, I, Option<Objects>>,
    shape: [usize; 2],
    values: PhantomData<T>,
}

type Spmv = Object<sys::_rocsparse_spmv_descr>;

struct Objects {
    spmv: Spmv,
    a: SpMat,
    x: DnVec,
    y: DnVec,
}

/// rocSPARSE has no fallback for an algorithm that does not fit the format and the operation.
fn algorithm(kind: Kind, operation: Operation) -> rocsparse_spmv_alg {
    match (kind, operation == Operation::Plain) {
        (Kind::Csr, true) | (Kind::Csc, false) => {
            rocsparse_spmv_alg::rocsparse_spmv_alg_csr_adaptive
        }
        (Kind::Csr | Kind::Csc, _) => rocsparse_spmv_alg::rocsparse_spmv_alg_csr_rowsplit,
        (Kind::Coo, _) => rocsparse_spmv_alg::rocsparse_spmv_alg_coo_atomic,
        (Kind::Bsr, _) => rocsparse_spmv_alg::rocsparse_spmv_alg_bsr,
        (Kind::Ell, _) => rocsparse_spmv_alg::rocsparse_spmv_alg_ell,
    }
}

impl Sparse {
    /// Analyses the structure of `a` for products with vectors.
    ///
    /// # Errors
    /// If a BSR matrix is to be transposed, memory runs out, or during graph capture.
    #[doc(alias = "rocsparse_v2_spmv", alias = "rocsparse_spmv", alias = "csrmv")]
    pub fn plan_spmv<F: Format, T: Value, I: Index>(
        &self,
        operation: Operation,
        a: &SparseMatrix<F, T, I>,
    ) -> Result<SpmvPlan<F, T, I>> {
        let shape @ [rows, columns] = operation.shape(a.structure())?;
        let analysis = Analysis::new("SpMV", self, a.structure(), || {
            if rows == 0 {
                return Ok((None, (self.stream().zeros(0)?, ())));
            }
            let x = self.stream().zeros::<T>(columns)?;
            let mut y = self.stream().zeros::<T::Factor>(rows)?;
            let objects = Objects {
                spmv: self.describe_spmv::<T>(F::KIND, operation)?,
                a: SpMat::of(a)?,
                x: DnVec::at(x.as_raw(), columns)?,
                y: DnVec::at(y.as_raw(), rows)?,
            };
            let (spmv, matrix) = (objects.spmv.as_raw(), objects.a.as_raw());
            let (from, to) = (objects.x.as_raw(), objects.y.as_raw());
            let workspace = |stage| {
                // SAFETY: the objects are alive, and `bytes` is writable.
                self.workspace(|handle, bytes| unsafe {
                    call!(sys::rocsparse_v2_spmv_buffer_size(
                        handle,
                        spmv,
                        matrix,
                        from,
                        to,
                        stage,
                        bytes,
                        null_mut()
                    ))
                })
            };
            let mut temporary = workspace(ANALYSIS)?;
            self.with_raw(|work, handle| {
                let (one, bytes) = (T::Factor::ONE, temporary.len());
                a.declare(work)?;
                work.read(&x)?;
                work.write(&mut y)?;
                let buffer = scratch(work, &mut temporary)?;
                // SAFETY: the objects describe the declared operands, whose shapes agree.
                unsafe {
                    call!(sys::rocsparse_v2_spmv(
                        handle,
                        spmv,
                        erased(&Aligned(one)),
                        matrix,
                        from,
                        erased(&Aligned(one)),
                        to,
                        ANALYSIS,
                        bytes,
                        buffer,
                        null_mut()
                    ))
                }
            })?;
            Ok((Some(objects), (workspace(COMPUTE)?, ())))
        })?;
        Ok(SpmvPlan {
            analysis,
            shape,
            values: PhantomData,
        })
    }

    fn describe_spmv<T: Value>(&self, kind: Kind, operation: Operation) -> Result<Spmv> {
        use rocsparse_spmv_input as Input;
        // SAFETY: the two functions are a pair.
        let spmv = unsafe {
            let create = |out| call!(sys::rocsparse_create_spmv_descr(out));
            Object::new(create, &sys::rocsparse_destroy_spmv_descr)
        }?;
        let (factor, raw) = (datatype::<T::Factor>().0, spmv.as_raw());
        let inputs = [
            (
                Input::rocsparse_spmv_input_alg,
                algorithm(kind, operation).0,
            ),
            (
                Input::rocsparse_spmv_input_operation,
                operation.raw::<T>().0,
            ),
            (Input::rocsparse_spmv_input_scalar_datatype, factor),
            (Input::rocsparse_spmv_input_compute_datatype, factor),
        ];
        for (input, value) in inputs {
            let (start, bytes) = (erased(&value), size_of_val(&value));
            // SAFETY: each input is a C enumeration, which the call copies.
            self.with_raw(|_, handle| unsafe {
                call!(sys::rocsparse_spmv_set_input(
                    handle,
                    raw,
                    input,
                    start,
                    bytes,
                    null_mut()
                ))
            })?;
        }
        Ok(spmv)
    }
}

impl<F: Format, T: Value, I: Index> SpmvPlan<F, T, I> {
    /// Queues `y = alpha * op(a) * x + beta * y`. A graph can capture it.
    ///
    /// # Errors
    /// If `a` has another structure than the planned one, or a vector has the wrong length or is
    /// not contiguous.
    #[inline]
    pub fn run<'a>(
        &self,
        alpha: T::Factor,
        a: &SparseMatrix<F, T, I>,
        x: impl Into<VectorView<'a, T>>,
        beta: T::Factor,
        y: impl Into<VectorViewMut<'a, T::Factor>>,
    ) -> Result<()> {
        let (x, y) = (x.into(), y.into());
        self.analysis.lock(a.structure(), |workspace, ()| {
            self.queue(workspace, [alpha, beta], a, x, y)
        })
    }

    fn queue(
        &self,
        workspace: &mut Buffer<u8>,
        [alpha, beta]: [T::Factor; 2],
        a: &SparseMatrix<F, T, I>,
        x: VectorView<'_, T>,
        y: VectorViewMut<'_, T::Factor>,
    ) -> Result<()> {
        check_vector("x", &x, self.shape[1])?;
        check_vector("y", &y, self.shape[0])?;
        self.analysis.run(workspace, |mut run| {
            let Some(objects) = run.objects else {
                return Ok(());
            };
            let work = &mut run.call.work;
            let (values, x, y) = (work.read(a.values())?, work.read(x)?, work.write(y)?);
            // SAFETY: the operands are declared, and have the structure and lengths that were analysed.
            unsafe {
                let a = objects.a.point_at(values)?;
                let (x, y) = (objects.x.point_at(x)?, objects.y.point_at(y)?);
                call!(sys::rocsparse_v2_spmv(
                    run.call.handle.as_raw(),
                    objects.spmv.as_raw(),
                    erased(&Aligned(alpha)),
                    a,
                    x,
                    erased(&Aligned(beta)),
                    y,
                    COMPUTE,
                    run.bytes,
                    run.workspace,
                    null_mut()
                ))
            }
        })
    }
}
