//! rocSPARSE's descriptors of sparse matrices and dense vectors.

use std::ffi::c_void;

use hip::interop::Object;
use hip::{Result, call};

use crate::element::{Index, Value, datatype};
use crate::format::{Format, Kind};
use crate::matrix::SparseMatrix;
use crate::sys::{self, rocsparse_index_base};

pub(crate) const BASE: rocsparse_index_base = rocsparse_index_base::rocsparse_index_base_zero;

/// An analysis leaves device memory in it, so it lives in a `Resource`.
pub(crate) struct SpMat(Object<sys::_rocsparse_spmat_descr>);

impl SpMat {
    pub(crate) fn of<F: Format, T: Value, I: Index>(
        matrix: &SparseMatrix<F, T, I>,
    ) -> Result<Self> {
        let (arrays, [m, n]) = (matrix.structure().arrays(), matrix.shape());
        let (outer, inner) = (arrays.outer().as_raw().cast(), arrays.inner.as_raw().cast());
        let sizes = [m, n, arrays.inner.len(), arrays.size];
        Self::new::<T, I>(
            F::KIND,
            sizes,
            [outer, inner, matrix.values().as_raw().cast()],
        )
    }

    /// `sizes` are the rows, the columns, the number of inner indices, and the block size or width.
    pub(crate) fn new<T: Value, I: Index>(
        kind: Kind,
        sizes: [usize; 4],
        [outer, inner, values]: [*mut c_void; 3],
    ) -> Result<Self> {
        let [m, n, count, size] = sizes.map(|size| size as i64);
        let (index, value) = (I::TYPE, datatype::<T>());
        let by_rows = sys::rocsparse_direction::rocsparse_direction_row;
        // SAFETY: each call only notes its arguments, and writes its output.
        let create = |out| unsafe {
            match kind {
                Kind::Csr => call!(sys::rocsparse_create_csr_descr(
                    out, m, n, count, outer, inner, values, index, index, BASE, value
                )),
                Kind::Csc => call!(sys::rocsparse_create_csc_descr(
                    out, m, n, count, outer, inner, values, index, index, BASE, value
                )),
                Kind::Coo => call!(sys::rocsparse_create_coo_descr(
                    out, m, n, count, outer, inner, values, index, BASE, value
                )),
                Kind::Bsr => call!(sys::rocsparse_create_bsr_descr(
                    out,
                    m / size,
                    n / size,
                    count,
                    by_rows,
                    size,
                    outer,
                    inner,
                    values,
                    index,
                    index,
                    BASE,
                    value
                )),
                Kind::Ell => call!(sys::rocsparse_create_ell_descr(
                    out, m, n, inner, values, size, index, BASE, value
                )),
            }
        };
        // SAFETY: that function frees a descriptor of any format.
        unsafe { Object::new(create, &sys::rocsparse_destroy_spmat_descr) }.map(Self)
    }

    #[inline]
    pub(crate) fn as_raw(&self) -> sys::rocsparse_spmat_descr {
        self.0.as_raw()
    }

    /// # Safety
    /// No other thread is using it.
    #[inline]
    pub(crate) unsafe fn point_at<T>(
        &self,
        values: *const T,
    ) -> Result<sys::rocsparse_spmat_descr> {
        let (raw, values) = (self.as_raw(), values.cast_mut().cast());
        // SAFETY: it is alive, and the call only notes the address.
        unsafe { call!(sys::rocsparse_spmat_set_values(raw, values)) }.map(|()| raw)
    }
}

pub(crate) struct DnVec(Object<sys::_rocsparse_dnvec_descr>);

impl DnVec {
    pub(crate) fn at<T: Value>(start: *const T, len: usize) -> Result<Self> {
        let (start, len, value) = (start.cast_mut().cast(), len as i64, datatype::<T>());
        // SAFETY: the two functions are a pair, and the first only notes its arguments.
        unsafe {
            let create = |out| call!(sys::rocsparse_create_dnvec_descr(out, len, start, value));
            Object::new(create, &sys::rocsparse_destroy_dnvec_descr).map(Self)
        }
    }

    #[inline]
    pub(crate) fn as_raw(&self) -> sys::rocsparse_dnvec_descr {
        self.0.as_raw()
    }

    /// # Safety
    /// No other thread is using it.
    #[inline]
    pub(crate) unsafe fn point_at<T>(&self, start: *const T) -> Result<sys::rocsparse_dnvec_descr> {
        let (raw, start) = (self.as_raw(), start.cast_mut().cast());
        // SAFETY: it is alive, and the call only notes the address.
        unsafe { call!(sys::rocsparse_dnvec_set_values(raw, start)) }.map(|()| raw)
    }
}
