//! hipBLASLt's descriptors. They live on the host, and queued work does not need them.

use std::ffi::c_void;

use hip::interop::{Destroy, Object};
use hip::{Result, call};
use hipblaslt_sys::{
    self as sys, hipblasLtMatrixLayoutAttribute_t as LayoutAttribute, hipblasStatus_t,
};
use rocm_core::Function;

use crate::layout::Columns;

type Set<T, A> = Function<unsafe extern "C" fn(*mut T, A, *const c_void, usize) -> hipblasStatus_t>;

/// One kind of descriptor.
pub(crate) trait Kind: Sized + 'static {
    type Attribute: 'static;
    const SET: &'static Set<Self, Self::Attribute>;
    const DESTROY: &'static dyn Destroy<Self>;
}

macro_rules! kinds {
    ($($alias:ident: $type:ident, $attribute:ident, $set:ident, $destroy:ident;)*) => {$(
        pub(crate) type $alias = Descriptor<sys::$type>;

        impl Kind for sys::$type {
            type Attribute = sys::$attribute;
            const SET: &'static Set<Self, Self::Attribute> = &sys::$set;
            const DESTROY: &'static dyn Destroy<Self> = &sys::$destroy;
        }
    )*};
}

kinds! {
    Operation: hipblasLtMatmulDescOpaque_t, hipblasLtMatmulDescAttributes_t,
        hipblasLtMatmulDescSetAttribute, hipblasLtMatmulDescDestroy;
    MatrixLayout: hipblasLtMatrixLayoutOpaque_t, hipblasLtMatrixLayoutAttribute_t,
        hipblasLtMatrixLayoutSetAttribute, hipblasLtMatrixLayoutDestroy;
    Preference: hipblasLtMatmulPreferenceOpaque_t, hipblasLtMatmulPreferenceAttributes_t,
        hipblasLtMatmulPreferenceSetAttribute, hipblasLtMatmulPreferenceDestroy;
    Transform: hipblasLtMatrixTransformDescOpaque_t, hipblasLtMatrixTransformDescAttributes_t,
        hipblasLtMatrixTransformDescSetAttribute, hipblasLtMatrixTransformDescDestroy;
}

/// An owned descriptor.
#[derive(Debug)]
pub(crate) struct Descriptor<T: Kind>(Object<T>);

impl<T: Kind> Descriptor<T> {
    /// # Safety
    /// If `create` succeeds, it has stored a new descriptor.
    pub(crate) unsafe fn new(create: impl FnMut(*mut *mut T) -> Result<()>) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Object::new(create, T::DESTROY) }.map(Self)
    }

    pub(crate) fn raw(&self) -> *mut T {
        self.0.as_raw()
    }

    /// Stores a copy of `value`, whose size hipBLASLt checks.
    pub(crate) fn set<V: Copy>(&mut self, attribute: T::Attribute, value: V) -> Result<()> {
        // SAFETY: `self` is borrowed mutably.
        unsafe { self.set_shared(attribute, value) }
    }

    /// # Safety
    /// No other thread uses the descriptor meanwhile.
    pub(crate) unsafe fn set_shared<V: Copy>(
        &self,
        attribute: T::Attribute,
        value: V,
    ) -> Result<()> {
        let bytes = (&raw const value).cast();
        // SAFETY: the caller's promise, and `bytes` has that size.
        unsafe { call!((T::SET)(self.raw(), attribute, bytes, size_of::<V>())) }
    }
}

impl MatrixLayout {
    pub(crate) fn of(matrix: &Columns) -> Result<Self> {
        let (rows, columns, lead) = (
            matrix.rows as u64,
            matrix.columns as u64,
            matrix.lead as i64,
        );
        let element = matrix.element.raw;
        // SAFETY: on success the call has stored a new layout.
        let mut layout = unsafe {
            Self::new(|out| {
                call!(sys::hipblasLtMatrixLayoutCreate(
                    out, element, rows, columns, lead
                ))
            })
        }?;
        if matrix.count > 1 {
            layout.set(
                LayoutAttribute::HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                matrix.count as i32,
            )?;
            let stride = LayoutAttribute::HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET;
            layout.set(stride, matrix.stride as i64)?;
        }
        Ok(layout)
    }
}

/// hipBLASLt's name for whether a matrix is transposed.
pub(crate) fn operation(transposed: bool) -> sys::hipblasOperation_t {
    if transposed {
        sys::hipblasOperation_t::HIPBLAS_OP_T
    } else {
        sys::hipblasOperation_t::HIPBLAS_OP_N
    }
}
