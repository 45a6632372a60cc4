//! Incomplete factorisations with no fill-in.

use std::marker::PhantomData;

use hip::interop::refuse_during_capture;
use hip::{Error, ErrorKind, Result, call};
use rocm_core::Function;

use super::Analysis;
use crate::descriptor::{MatDescr, MatInfo};
use crate::element::sealed::Factorisation;
use crate::format::Csr;
use crate::sys::{self, rocsparse_analysis_policy, rocsparse_solve_policy, rocsparse_status};
use crate::{CsrMatrix, Number, Sparse};

const POLICY: rocsparse_solve_policy = rocsparse_solve_policy::rocsparse_solve_policy_auto;

/// An incomplete factorisation for one structure; see [`Sparse::plan_ilu0`] and
/// [`Sparse::plan_ic0`]. rocSPARSE has these for 32-bit indices only.
#[derive(Debug)]
pub struct FactorPlan<T> {
    method: Method,
    analysis: Analysis<Csr, i32, (MatDescr, MatInfo)>,
    /// rocSPARSE remembers a bad pivot until the next analysis.
    is_spoilt: bool,
    values: PhantomData<T>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Method {
    Ilu0,
    Ic0,
}

type PivotQuery = unsafe extern "C" fn(
    sys::rocsparse_handle,
    sys::rocsparse_mat_info,
    *mut i32,
) -> rocsparse_status;

impl Method {
    fn functions<T: Number>(
        self,
    ) -> (
        &'static str,
        Factorisation<T::C>,
        &'static Function<PivotQuery>,
    ) {
        match self {
            Self::Ilu0 => ("ILU0", T::ILU0, &sys::rocsparse_csrilu0_zero_pivot),
            Self::Ic0 => ("IC0", T::IC0, &sys::rocsparse_csric0_zero_pivot),
        }
    }
}

/// The row that `query` names, if any.
///
/// # Safety
/// The handle and `info` are alive, and no other thread is using them.
unsafe fn find_pivot(
    query: &Function<PivotQuery>,
    handle: sys::rocsparse_handle,
    info: &MatInfo,
) -> Result<Option<usize>> {
    let mut row = -1;
    // SAFETY: the caller's promise, and `row` is writable.
    let status = unsafe { call!((query)(handle, info.raw(), &mut row)) };
    let found = i64::from(rocsparse_status::rocsparse_status_zero_pivot.0);
    match status {
        Err(error)
            if error
                .vendor_status()
                .is_none_or(|status| status.code != found) =>
        {
            Err(error)
        }
        _ => Ok(usize::try_from(row).ok()),
    }
}

impl Sparse {
    /// Analyses the structure of `a` for `A ≈ L * U`. The factors share one matrix: `L` is its
    /// lower triangle with a unit diagonal, and `U` its upper triangle.
    ///
    /// # Errors
    /// [`ErrorKind::ZeroPivot`] if the diagonal lacks an entry. Also if `a` is not square, or
    /// during graph capture.
    #[doc(alias = "rocsparse_scsrilu0", alias = "rocsparse_dcsrilu0")]
    pub fn plan_ilu0<T: Number>(&self, a: &CsrMatrix<T>) -> Result<FactorPlan<T>> {
        FactorPlan::new(self, Method::Ilu0, a)
    }

    /// Analyses the structure of `a` for `A ≈ L * Lᴴ`. It reads the lower triangle of a Hermitian
    /// matrix, and `L` takes that triangle's place.
    ///
    /// # Errors
    /// Those of [`Self::plan_ilu0`].
    #[doc(alias = "rocsparse_scsric0", alias = "rocsparse_dcsric0")]
    pub fn plan_ic0<T: Number>(&self, a: &CsrMatrix<T>) -> Result<FactorPlan<T>> {
        FactorPlan::new(self, Method::Ic0, a)
    }
}

impl<T: Number> FactorPlan<T> {
    fn new(sparse: &Sparse, method: Method, a: &CsrMatrix<T>) -> Result<Self> {
        let ((routine, functions, _), structure) = (method.functions::<T>(), a.structure());
        let analysis = Analysis::new(routine, sparse, structure, || {
            let (order, count) = (structure.order()? as i32, structure.stored() as i32);
            structure.find_diagonal(sparse.stream())?;
            let (offsets, columns) = (
                structure.row_offsets().as_raw(),
                structure.column_indices().as_raw(),
            );
            let values = a.values().as_raw().cast();
            let force = rocsparse_analysis_policy::rocsparse_analysis_policy_force;
            // SAFETY: on success each call has written its one output.
            let objects = unsafe {
                let descriptor = MatDescr::new(|out| call!(sys::rocsparse_create_mat_descr(out)))?;
                (
                    descriptor,
                    MatInfo::new(|out| call!(sys::rocsparse_create_mat_info(out)))?,
                )
            };
            let (descriptor, info) = (objects.0.raw(), objects.1.raw());
            // SAFETY: these stages read `a`, which is square and sorted, and write the workspace.
            let workspace = sparse.preprocess(
                a,
                [true, false],
                |handle, sizing, bytes, workspace| unsafe {
                    match sizing {
                        _ if order == 0 => Ok(()),
                        true => call!((functions.size)(
                            handle, order, count, descriptor, values, offsets, columns, info, bytes
                        )),
                        false => call!((functions.analyse)(
                            handle, order, count, descriptor, values, offsets, columns, info,
                            force, POLICY, workspace
                        )),
                    }
                },
            )?;
            Ok((objects, workspace))
        })?;
        Ok(Self {
            method,
            analysis,
            is_spoilt: false,
            values: PhantomData,
        })
    }

    /// Factors `a`, and waits to learn whether that worked. The result shares the structure of `a`,
    /// so one set of triangular plans serves every factorisation.
    ///
    /// # Errors
    /// [`ErrorKind::ZeroPivot`] with the first such row, or [`ErrorKind::NotPositiveDefinite`] if
    /// IC0 meets a negative pivot. Also if `a` has another structure, or during graph capture.
    pub fn factor(&mut self, a: &CsrMatrix<T>) -> Result<CsrMatrix<T>> {
        self.try_factor(a)
            .map_err(|error| self.analysis.explain(a.structure(), error))
    }

    fn try_factor(&mut self, a: &CsrMatrix<T>) -> Result<CsrMatrix<T>> {
        refuse_during_capture("looking for zero pivots")?;
        self.analysis.structure.require(a.structure())?;
        if self.is_spoilt {
            *self = Self::new(&self.analysis.sparse, self.method, a)?;
        }
        let mut factors = a.duplicate(self.analysis.sparse.stream())?;
        if a.shape()[0] > 0 {
            self.is_spoilt = true;
            self.factor_in_place(&mut factors)?;
            self.is_spoilt = false;
        }
        Ok(factors)
    }

    fn factor_in_place(&mut self, a: &mut CsrMatrix<T>) -> Result<()> {
        let ((_, functions, query), structure) =
            (self.method.functions::<T>(), a.structure().clone());
        let (order, count) = (structure.shape()[0] as i32, structure.stored() as i32);
        let method = self.method;
        let (zero, negative) = self.analysis.run(&structure, |mut run| {
            let ((descriptor, info), handle) = (run.objects, run.turn.handle());
            let [offsets, columns] = structure.declare(&mut run.turn.work)?;
            let values = run.turn.work.write(a.values_mut())?.cast();
            // SAFETY: the operands are declared and have the analysed structure, and the run has the
            // handle and the objects to itself.
            unsafe {
                call!((functions.factor)(
                    handle,
                    order,
                    count,
                    descriptor.raw(),
                    values,
                    offsets,
                    columns,
                    info.raw(),
                    POLICY,
                    run.workspace
                ))?;
                // IC0 goes on with the magnitude of a negative pivot, and calls that one singular.
                let negative = match method {
                    Method::Ic0 => find_pivot(&sys::rocsparse_csric0_singular_pivot, handle, info)?,
                    Method::Ilu0 => None,
                };
                Ok((find_pivot(query, handle, info)?, negative))
            }
        })?;
        let (kind, row, fault) = match (zero, negative) {
            (_, Some(row)) if zero.is_none_or(|zero| row < zero) => (
                ErrorKind::NotPositiveDefinite {
                    batch: 0,
                    order: row + 1,
                },
                row,
                "negative",
            ),
            (Some(row), _) => (ErrorKind::ZeroPivot { row }, row, "zero"),
            _ => return Ok(()),
        };
        Err(
            Error::new(kind, format_args!("the pivot of row {row} is {fault}"))
                .with_hint("add to the diagonal, or reorder the matrix"),
        )
    }
}
