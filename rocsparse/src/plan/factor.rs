//! Incomplete factorisations with no fill-in.

use hip::interop::refuse_during_capture;
use hip::{Buffer, Result, call};

use super::Analysis;
use crate::defects::factors::{pad, verify};
use crate::descriptor::{MatDescr, MatInfo};
use crate::element::sealed::Factorisation;
use crate::format::Csr;
use crate::sys::{self, rocsparse_analysis_policy, rocsparse_solve_policy};
use crate::{CsrMatrix, Number, Sparse};

const POLICY: rocsparse_solve_policy = rocsparse_solve_policy::rocsparse_solve_policy_auto;

/// An incomplete factorisation for one structure; see [`Sparse::plan_ilu0`] and
/// [`Sparse::plan_ic0`]. rocSPARSE has these for 32-bit indices only.
#[derive(Debug)]
pub struct FactorPlan<T: Number> {
    method: Method,
    analysis: Analysis<Csr, i32, (MatDescr, MatInfo)>,
    first_fault: Buffer<u64>,
    /// What rocSPARSE is given in the matrix's place; see [`pad`].
    padded: Option<CsrMatrix<T>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Method {
    Ilu0,
    Ic0,
}

impl Method {
    fn functions<T: Number>(self) -> (&'static str, Factorisation<T::C>) {
        match self {
            Self::Ilu0 => ("ILU0", T::ILU0),
            Self::Ic0 => ("IC0", T::IC0),
        }
    }
}

impl Sparse {
    /// Analyses the structure of `a` for `A ≈ L * U`. The factors share one matrix: `L` is its
    /// lower triangle with a unit diagonal, and `U` its upper triangle.
    ///
    /// # Errors
    /// [`ZeroPivot`](hip::ErrorKind::ZeroPivot) if the diagonal lacks an entry. Also if `a` is not square, or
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
        let ((routine, functions), structure) = (method.functions::<T>(), a.structure());
        let mut padded = None;
        let analysis = Analysis::new(routine, sparse, structure, || {
            structure.order()?;
            structure.find_diagonal(sparse.stream())?;
            if method == Method::Ic0 {
                padded = pad(sparse.stream(), a)?;
            }
            let a = padded.as_ref().unwrap_or(a);
            let structure = a.structure();
            let (order, count) = (a.shape()[0] as i32, structure.stored() as i32);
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
            first_fault: sparse.stream().zeros(1)?,
            padded,
        })
    }

    /// Factors `a`, and waits to learn whether that worked. The result shares the structure of `a`,
    /// so one set of triangular plans serves every factorisation.
    ///
    /// # Errors
    /// For the first row at fault: `ZeroPivot`, `NotPositiveDefinite` if IC0 meets a negative
    /// pivot, `InvalidArgument` if it holds NaN or infinity, or `Overflow` if its factors are too
    /// large for `T`. Also if `a` has another structure, or during graph capture.
    pub fn factor(&mut self, a: &CsrMatrix<T>) -> Result<CsrMatrix<T>> {
        self.try_factor(a)
            .map_err(|error| self.analysis.explain(a.structure(), error))
    }

    fn try_factor(&mut self, a: &CsrMatrix<T>) -> Result<CsrMatrix<T>> {
        refuse_during_capture("looking for zero pivots")?;
        self.analysis.structure.require(a.structure())?;
        let (stream, own) = (self.analysis.sparse.stream().clone(), ..a.values().len());
        let mut factors = a.duplicate(&stream)?;
        if a.shape()[0] == 0 {
            return Ok(factors);
        }
        if let Some(padded) = &self.padded {
            let mut padded = padded.duplicate(&stream)?;
            stream.copy(a.values(), padded.values_mut().slice_mut(own)?)?;
            self.factor_in_place(a, &mut padded)?;
            stream.copy(padded.values().slice(own)?, factors.values_mut())?;
        } else {
            self.factor_in_place(a, &mut factors)?;
        }
        let is_cholesky = self.method == Method::Ic0;
        // SAFETY: both have the analysed structure, which is square and has its whole diagonal.
        unsafe { verify(&stream, is_cholesky, a, &mut factors, &mut self.first_fault) }?;
        Ok(factors)
    }

    /// `a` starts as a copy of `given`, which may be padded.
    fn factor_in_place(&mut self, given: &CsrMatrix<T>, a: &mut CsrMatrix<T>) -> Result<()> {
        let ((_, functions), structure) = (self.method.functions::<T>(), a.structure().clone());
        let (order, count) = (structure.shape()[0] as i32, structure.stored() as i32);
        self.analysis.run(given.structure(), |mut run| {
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
                ))
            }
        })
    }
}
