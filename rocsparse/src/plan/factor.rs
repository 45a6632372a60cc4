//! Incomplete factorisations with no fill-in.

use hip::interop::refuse_during_capture;
use hip::{Error, ErrorKind, Result, Stream, call};
use rocm_core::Function;

use super::Analysis;
use crate::descriptor::{MatDescr, MatInfo};
use crate::element::check_fits;
use crate::element::sealed::Factorisation;
use crate::format::Csr;
use crate::sys::{self, rocsparse_analysis_policy, rocsparse_solve_policy, rocsparse_status};
use crate::{CsrMatrix, Number, Sparse, Structure};

const POLICY: rocsparse_solve_policy = rocsparse_solve_policy::rocsparse_solve_policy_auto;

/// An incomplete factorisation for one structure; see [`Sparse::plan_ilu0`] and
/// [`Sparse::plan_ic0`]. rocSPARSE has these for 32-bit indices only.
#[derive(Debug)]
pub struct FactorPlan<T: Number> {
    method: Method,
    analysis: Analysis<Csr, i32, (MatDescr, MatInfo)>,
    /// rocSPARSE remembers a bad pivot until the next analysis.
    is_spoilt: bool,
    /// What rocSPARSE is given in the matrix's place; see [`pad`].
    padded: Option<CsrMatrix<T>>,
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

/// `a` with one more row, if rocSPARSE's IC0 may never end on `a` itself.
///
/// The kernel keeps a row's columns in a hash table of 1, 2, 4, 8 or 16 waves. The longest row can
/// fill it, and the search for a column that this row lacks then goes round for ever. A last row
/// of the identity, stored with enough zeros, makes the table larger and changes no other row.
fn pad<T: Number>(stream: &Stream, a: &CsrMatrix<T>) -> Result<Option<CsrMatrix<T>>> {
    let (structure, wave) = (
        a.structure(),
        stream.device().properties().wave_size as usize,
    );
    let (order, stored, longest) = (a.shape()[0], structure.stored(), structure.arrays().longest);
    if !longest.is_power_of_two() || !(wave..=16 * wave).contains(&longest) {
        return Ok(None);
    }
    let total = stored + longest + 1;
    check_fits::<i32>(total, "entries")?;
    let mut pattern = structure.download(stream)?;
    pattern.shape = [order + 1; 2];
    pattern.outer.to_mut().push(total as i32);
    let columns = (0..longest).chain([order]).map(|column| column as i32);
    pattern.inner.to_mut().extend(columns);
    let mut values = stream.zeros(total)?;
    stream.fill(values.slice_mut(total - 1..)?, T::ONE)?;
    CsrMatrix::new(Structure::new(stream, &pattern)?, values).map(Some)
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
            is_spoilt: false,
            padded,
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
        let (stream, own) = (self.analysis.sparse.stream().clone(), ..a.values().len());
        let mut factors = a.duplicate(&stream)?;
        if let Some(padded) = &self.padded {
            let mut padded = padded.duplicate(&stream)?;
            stream.copy(a.values(), padded.values_mut().slice_mut(own)?)?;
            self.factor_in_place(a, &mut padded)?;
            stream.copy(padded.values().slice(own)?, factors.values_mut())?;
        } else if a.shape()[0] > 0 {
            self.factor_in_place(a, &mut factors)?;
        }
        Ok(factors)
    }

    /// rocSPARSE overlooks a negative pivot whose imaginary part is not exactly zero, and its own
    /// rounding leaves most complex ones so.
    fn find_negative_pivot(&self, a: &CsrMatrix<T>, l: &CsrMatrix<T>) -> Result<Option<usize>> {
        let stream = self.analysis.sparse.stream();
        let (given, found) = (stream.download(a.values())?, stream.download(l.values())?);
        let mut pivots = crate::structure::filled(a.shape()[0], 0f64)?;
        a.structure().download(stream)?.for_each(|row, column, at| {
            if column == row {
                pivots[row] += (T::PARTS)(given[at])[0];
            } else if column < row {
                let [re, im] = (T::PARTS)(found[at]);
                pivots[row] -= re * re + im * im;
            }
        });
        Ok(pivots.iter().position(|&pivot| pivot < 0.0))
    }

    /// `a` starts as a copy of `given`, which may be padded.
    fn factor_in_place(&mut self, given: &CsrMatrix<T>, a: &mut CsrMatrix<T>) -> Result<()> {
        let ((_, functions, query), structure) =
            (self.method.functions::<T>(), a.structure().clone());
        let (order, count) = (structure.shape()[0] as i32, structure.stored() as i32);
        let method = self.method;
        self.is_spoilt = true;
        let (zero, negative) = self.analysis.run(given.structure(), |mut run| {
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
        let negative = match method == Method::Ic0 && T::IS_COMPLEX {
            true => self.find_negative_pivot(given, a)?.or(negative),
            false => negative,
        };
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
            _ => {
                self.is_spoilt = false;
                return Ok(());
            }
        };
        Err(
            Error::new(kind, format_args!("the pivot of row {row} is {fault}"))
                .with_hint("add to the diagonal, or reorder the matrix"),
        )
    }
}
