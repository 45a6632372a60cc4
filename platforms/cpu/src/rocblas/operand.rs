//! Elements and scalars as rocBLAS's arguments describe them.

use std::ffi::c_void;

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};
use rocblas_sys::{rocblas_datatype, rocblas_status};

use super::Result;
use crate::engine::Access;

/// An element type. Arithmetic is done on `Complex64`, and rounded once when it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    F16,
    Bf16,
    F32,
    F64,
    C32,
    C64,
    I8,
    I32,
}

impl Type {
    pub(crate) fn decode(datatype: rocblas_datatype) -> Result<Self> {
        Ok(match datatype {
            rocblas_datatype::rocblas_datatype_f16_r => Self::F16,
            rocblas_datatype::rocblas_datatype_bf16_r => Self::Bf16,
            rocblas_datatype::rocblas_datatype_f32_r => Self::F32,
            rocblas_datatype::rocblas_datatype_f64_r => Self::F64,
            rocblas_datatype::rocblas_datatype_f32_c => Self::C32,
            rocblas_datatype::rocblas_datatype_f64_c => Self::C64,
            rocblas_datatype::rocblas_datatype_i8_r => Self::I8,
            rocblas_datatype::rocblas_datatype_i32_r => Self::I32,
            _ => return Err(rocblas_status::rocblas_status_not_implemented),
        })
    }

    pub(crate) fn size(self) -> usize {
        self.codec().size
    }

    /// # Safety
    /// `from` is valid for a read of this type.
    pub(crate) unsafe fn load(self, from: *const c_void) -> Complex64 {
        // SAFETY: the caller's promise.
        unsafe { (self.codec().load)(from) }
    }

    /// # Safety
    /// `to` is valid for a write of this type.
    pub(crate) unsafe fn store(self, to: *mut c_void, value: Complex64) {
        // SAFETY: the caller's promise.
        unsafe { (self.codec().store)(to, value) }
    }

    fn codec(self) -> Codec {
        match self {
            Self::F16 => Codec::of::<f16>(),
            Self::Bf16 => Codec::of::<bf16>(),
            Self::F32 => Codec::of::<f32>(),
            Self::F64 => Codec::of::<f64>(),
            Self::C32 => Codec::of::<Complex32>(),
            Self::C64 => Codec::of::<Complex64>(),
            Self::I8 => Codec::integer::<1>(),
            Self::I32 => Codec::integer::<4>(),
        }
    }
}

struct Codec {
    size: usize,
    load: unsafe fn(*const c_void) -> Complex64,
    store: unsafe fn(*mut c_void, Complex64),
}

impl Codec {
    /// A signed, little-endian integer, which wraps when it is stored.
    fn integer<const BYTES: usize>() -> Self {
        Self {
            size: BYTES,
            load: |from| {
                let mut bytes = [0; 8];
                // SAFETY: the field is an unsafe function, whose caller passes a valid pointer.
                bytes[8 - BYTES..].copy_from_slice(&unsafe { from.cast::<[u8; BYTES]>().read() });
                ((i64::from_le_bytes(bytes) >> (64 - 8 * BYTES)) as f64).into()
            },
            store: |to, value| {
                let bytes = (value.re as i64).to_le_bytes();
                // SAFETY: as above.
                unsafe { to.copy_from_nonoverlapping(bytes.as_ptr().cast(), BYTES) }
            },
        }
    }

    fn of<T: rocm_reference::Scalar>() -> Self {
        Self {
            size: size_of::<T>(),
            // SAFETY: the field is an unsafe function, whose caller passes a valid pointer.
            load: |from| unsafe { from.cast::<T>().read_unaligned() }.widen(),
            // SAFETY: as above.
            store: |to, value| unsafe { to.cast::<T>().write_unaligned(T::narrow(value)) },
        }
    }
}

/// A factor such as alpha: read during the call from the host, or by the work from the device.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Scalar {
    Host(Complex64),
    Device(*const c_void, Type),
}

impl Scalar {
    /// # Safety
    /// Unless it is `on_device`, `pointer` is null or valid for a read of `element`.
    pub(crate) unsafe fn new(
        pointer: *const c_void,
        element: Type,
        on_device: bool,
    ) -> Result<Self> {
        if pointer.is_null() {
            Err(rocblas_status::rocblas_status_invalid_pointer)
        } else if on_device {
            Ok(Self::Device(pointer, element))
        } else {
            // SAFETY: the caller's promise.
            Ok(Self::Host(unsafe { element.load(pointer) }))
        }
    }

    /// Whether it is known to be zero before the work runs.
    pub(crate) fn is_known_zero(self) -> bool {
        matches!(self, Self::Host(value) if value == Complex64::ZERO)
    }

    pub(crate) fn read(self) -> Option<Access> {
        match self {
            Self::Host(_) => None,
            Self::Device(pointer, element) => Some(Access::read(pointer, element.size())),
        }
    }

    /// # Safety
    /// It is called by work that has declared [`read`](Self::read).
    pub(crate) unsafe fn get(self) -> Complex64 {
        match self {
            Self::Host(value) => value,
            // SAFETY: the caller's promise.
            Self::Device(pointer, element) => unsafe { element.load(pointer) },
        }
    }
}
