//! rocSPARSE's objects, each with an owner.

use hip::interop::{Handle, output};
use hip::{Result, call};

use crate::format::{Format, Kind};
use crate::sys::{self, rocsparse_index_base};
use crate::{Index, SparseMatrix, Value};

pub(crate) const BASE: rocsparse_index_base = rocsparse_index_base::rocsparse_index_base_zero;

/// What a C handle points to.
pub(crate) trait Object {
    /// # Safety
    /// `raw` is alive, and nothing needs it any more.
    unsafe fn destroy(raw: *mut Self) -> Result<()>;
}

macro_rules! objects {
    ($($alias:ident = $type:ident, $destroy:ident;)*) => {$(
        pub(crate) type $alias = Owned<sys::$type>;

        impl Object for sys::$type {
            unsafe fn destroy(raw: *mut Self) -> Result<()> {
                // SAFETY: the caller's promise.
                unsafe { call!(sys::$destroy(raw)) }
            }
        }
    )*};
}

objects! {
    Library = _rocsparse_handle, rocsparse_destroy_handle;
    SpMat = _rocsparse_spmat_descr, rocsparse_destroy_spmat_descr;
    SpVec = _rocsparse_spvec_descr, rocsparse_destroy_spvec_descr;
    DnMat = _rocsparse_dnmat_descr, rocsparse_destroy_dnmat_descr;
    DnVec = _rocsparse_dnvec_descr, rocsparse_destroy_dnvec_descr;
    Spmv = _rocsparse_spmv_descr, rocsparse_destroy_spmv_descr;
    Spgeam = _rocsparse_spgeam_descr, rocsparse_destroy_spgeam_descr;
    MatDescr = _rocsparse_mat_descr, rocsparse_destroy_mat_descr;
    MatInfo = _rocsparse_mat_info, rocsparse_destroy_mat_info;
}

/// An object that is destroyed with its owner. All but the descriptors of vectors and dense
/// matrices can hold device memory, and so live in a `Resource`.
pub(crate) struct Owned<T: Object>(Handle<T>);

impl<T: Object> Owned<T> {
    /// # Safety
    /// If `create` succeeds, it has written a new object's handle.
    #[inline]
    pub(crate) unsafe fn new(create: impl FnOnce(*mut *mut T) -> Result<()>) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { output(create) }.map(|raw| Self(Handle::new(raw)))
    }

    #[inline]
    pub(crate) fn raw(&self) -> *mut T {
        self.0.get()
    }
}

impl<T: Object> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: it is ours, and queued work needs only objects that a `Resource` keeps.
        let _ = unsafe { T::destroy(self.raw()) };
    }
}

impl SpMat {
    pub(crate) fn of<F: Format, T: Value, I: Index>(
        matrix: &SparseMatrix<F, T, I>,
    ) -> Result<Self> {
        let arrays = matrix.structure().arrays();
        let [m, n] = matrix.shape().map(|length| length as i64);
        let (count, size) = (arrays.inner.len() as i64, arrays.size as i64);
        let (outer, inner) = (arrays.outer().as_raw().cast(), arrays.inner.as_raw().cast());
        let (values, index, value) = (matrix.values().as_raw().cast(), I::TYPE, T::TYPE);
        let by_rows = sys::rocsparse_direction::rocsparse_direction_row;
        // SAFETY: each call only notes its arguments, and writes its output.
        unsafe {
            Self::new(|out| match F::KIND {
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
            })
        }
    }

    /// # Safety
    /// No other thread is using it.
    #[inline]
    pub(crate) unsafe fn point_at<T>(
        &self,
        values: *const T,
    ) -> Result<sys::rocsparse_spmat_descr> {
        // SAFETY: it is alive, and the call only notes the address.
        unsafe {
            call!(sys::rocsparse_spmat_set_values(
                self.raw(),
                values.cast_mut().cast()
            ))
        }?;
        Ok(self.raw())
    }
}

impl DnVec {
    pub(crate) fn at<T: Value>(start: *const T, len: usize) -> Result<Self> {
        let (start, len) = (start.cast_mut().cast(), len as i64);
        // SAFETY: the call only notes its arguments, and writes its output.
        unsafe {
            Self::new(|out| call!(sys::rocsparse_create_dnvec_descr(out, len, start, T::TYPE)))
        }
    }

    /// # Safety
    /// No other thread is using it.
    #[inline]
    pub(crate) unsafe fn point_at<T>(&self, start: *const T) -> Result<sys::rocsparse_dnvec_descr> {
        // SAFETY: it is alive, and the call only notes the address.
        unsafe {
            call!(sys::rocsparse_dnvec_set_values(
                self.raw(),
                start.cast_mut().cast()
            ))
        }?;
        Ok(self.raw())
    }
}
