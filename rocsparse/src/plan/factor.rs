//! Incomplete factorisations with no fill-in.

use hip::interop::refuse_during_capture;
use hip::{Buffer, Result, call};

use super::Analysis;
use crate::defects::factors::verify;
use crate::defects::mirror::Mirror;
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
    /// What rocSPARSE is given in the matrix's place.
    mirror: Option<Mirror<T>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Method {
    Ilu0,
    Ic0,
}

impl Method {
    fn functions<T: Number>(self, mirror: Option<&Mirror<T>>) -> Factorisation<T::C> {
        match (self, mirror) {
            (Self::Ic0, None) => T::IC0,
            _ => T::ILU0,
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
        let routine = match method {
            Method::Ilu0 => "ILU0",
            Method::Ic0 => "IC0",
        };
        let (structure, mut mirror) = (a.structure(), None);
        let analysis = Analysis::new(routine, sparse, structure, || {
            structure.order()?;
            structure.find_diagonal(sparse.stream())?;
            if method == Method::Ic0 {
                mirror = Mirror::if_needed(sparse.stream(), a)?;
            }
            let functions = method.functions(mirror.as_ref());
            let a = mirror.as_ref().map_or(a, |mirror| &mirror.whole);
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
            mirror,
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
        let stream = self.analysis.sparse.stream().clone();
        let mut factors = a.duplicate(&stream)?;
        if a.shape()[0] == 0 {
            return Ok(factors);
        }
        let (analysis, functions) = (
            &mut self.analysis,
            self.method.functions(self.mirror.as_ref()),
        );
        let kind = [self.method == Method::Ic0, self.mirror.is_some()];
        // SAFETY: both have the analysed structure, which is square, is not empty, and has its
        // whole diagonal. Of a mirror, it is the whole matrix that rocSPARSE has analysed.
        unsafe {
            if let Some(mirror) = &mut self.mirror {
                mirror.transfer(&stream, &mut factors, false)?;
                Self::factor_in_place(analysis, functions, &mut mirror.whole)?;
                mirror.transfer(&stream, &mut factors, true)?;
            } else {
                Self::factor_in_place(analysis, functions, &mut factors)?;
            }
            verify(&stream, kind, a, &mut factors, &mut self.first_fault)?;
        }
        Ok(factors)
    }

    /// # Safety
    /// `functions` have analysed the structure of `a` for `analysis`.
    unsafe fn factor_in_place(
        analysis: &mut Analysis<Csr, i32, (MatDescr, MatInfo)>,
        functions: Factorisation<T::C>,
        a: &mut CsrMatrix<T>,
    ) -> Result<()> {
        let (planned, structure) = (analysis.structure.clone(), a.structure().clone());
        let (order, count) = (structure.shape()[0] as i32, structure.stored() as i32);
        analysis.run(&planned, |mut run| {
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
