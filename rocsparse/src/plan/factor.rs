//! Incomplete factorisations with no fill-in.

use hip::interop::{Object, refuse_during_capture};
use hip::{Buffer, Result, call};

use super::analysis::Analysis;
use crate::defects::factors::verify;
use crate::defects::mirror::Mirror;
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
    /// The state is what rocSPARSE is given in the matrix's place.
    analysis: Analysis<Csr, i32, Objects, Option<Mirror<T>>>,
}

type Objects = (
    Object<sys::_rocsparse_mat_descr>,
    Object<sys::_rocsparse_mat_info>,
);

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
        let structure = a.structure();
        let analysis = Analysis::new(routine, sparse, structure, || {
            structure.order()?;
            structure.find_diagonal(sparse.stream())?;
            let mirror = match method {
                Method::Ilu0 => None,
                Method::Ic0 => Mirror::if_needed(sparse.stream(), a)?,
            };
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
            // SAFETY: each destructor is the pair of the function that creates the object.
            let objects = unsafe {
                let descriptor = |out| call!(sys::rocsparse_create_mat_descr(out));
                let info = |out| call!(sys::rocsparse_create_mat_info(out));
                (
                    Object::new(descriptor, &sys::rocsparse_destroy_mat_descr)?,
                    Object::new(info, &sys::rocsparse_destroy_mat_info)?,
                )
            };
            let (descriptor, info) = (objects.0.as_raw(), objects.1.as_raw());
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
            Ok((objects, (workspace, mirror)))
        })?;
        Ok(Self { method, analysis })
    }

    /// Factors `a`, and waits to learn whether that worked. The result shares the structure of `a`,
    /// so one set of triangular plans serves every factorisation.
    ///
    /// # Errors
    /// For the first row at fault: `ZeroPivot`, `NotPositiveDefinite` if IC0 meets a negative
    /// pivot, `InvalidArgument` if it holds NaN or infinity, or `Overflow` if its factors are too
    /// large for `T`. Also if `a` has another structure, or during graph capture.
    pub fn factor(&self, a: &CsrMatrix<T>) -> Result<CsrMatrix<T>> {
        self.analysis.lock(a.structure(), |workspace, mirror| {
            refuse_during_capture("looking for zero pivots")?;
            let stream = self.analysis.sparse.stream();
            let mut factors = a.duplicate(stream)?;
            if a.shape()[0] == 0 {
                return Ok(factors);
            }
            let functions = self.method.functions(mirror.as_ref());
            let kind = [self.method == Method::Ic0, mirror.is_some()];
            // SAFETY: both have the analysed structure, which is square, is not empty, and has its
            // whole diagonal. If there is a mirror, rocSPARSE has analysed its whole matrix.
            unsafe {
                if let Some(mirror) = mirror {
                    mirror.transfer(stream, &mut factors, false)?;
                    self.factor_in_place(workspace, functions, &mut mirror.whole)?;
                    mirror.transfer(stream, &mut factors, true)?;
                } else {
                    self.factor_in_place(workspace, functions, &mut factors)?;
                }
                verify(stream, kind, a, &mut factors)?;
            }
            Ok(factors)
        })
    }

    /// # Safety
    /// `functions` have analysed the structure of `a` for this plan, and with this `workspace`.
    unsafe fn factor_in_place(
        &self,
        workspace: &mut Buffer<u8>,
        functions: Factorisation<T::C>,
        a: &mut CsrMatrix<T>,
    ) -> Result<()> {
        let structure = a.structure().clone();
        let (order, count) = (structure.shape()[0] as i32, structure.stored() as i32);
        self.analysis.run(workspace, |mut run| {
            let ((descriptor, info), handle) = (run.objects, run.call.handle.as_raw());
            let [offsets, columns] = structure.declare(&mut run.call.work)?;
            let values = run.call.work.write(a.values_mut())?.cast();
            // SAFETY: the operands are declared and have the analysed structure, and the run has the
            // handle and the objects to itself.
            unsafe {
                call!((functions.factor)(
                    handle,
                    order,
                    count,
                    descriptor.as_raw(),
                    values,
                    offsets,
                    columns,
                    info.as_raw(),
                    POLICY,
                    run.workspace
                ))
            }
        })
    }
}
