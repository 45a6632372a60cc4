//! Arrays of values and of indices, whose types are known at run time.

use std::ffi::c_void;
use std::ptr::with_exposed_provenance_mut;

use half::f16;
use num_complex::{Complex32, Complex64};
use rocm_reference::Scalar;
use rocsparse_sys::{
    rocsparse_datatype as Datatype, rocsparse_double_complex, rocsparse_float_complex,
    rocsparse_indextype,
};

use super::{INVALID_POINTER, NOT_IMPLEMENTED, Result, require};
use crate::engine::Access;

pub(super) const F16: Datatype = Datatype::rocsparse_datatype_f16_r;
pub(super) const F32: Datatype = Datatype::rocsparse_datatype_f32_r;

/// A C type that has functions of its own, which start with a letter.
pub(super) trait Typed {
    const TYPE: Datatype;
}

macro_rules! typed {
    ($($type:ty: $code:ident;)*) => {$(
        impl Typed for $type {
            const TYPE: Datatype = Datatype::$code;
        }
    )*};
}

typed! {
    f32: rocsparse_datatype_f32_r;
    f64: rocsparse_datatype_f64_r;
    rocsparse_float_complex: rocsparse_datatype_f32_c;
    rocsparse_double_complex: rocsparse_datatype_f64_c;
}

/// The type in which products of `input` are summed.
pub(super) fn summed_in(input: Datatype) -> Datatype {
    if input == F16 { F32 } else { input }
}

/// Values. Arithmetic is done on `Complex64`, and rounded once when it is stored.
#[derive(Clone, Copy)]
pub(super) struct Values {
    pub datatype: Datatype,
    pub len: usize,
    pub width: usize,
    address: usize,
    get: unsafe fn(usize) -> Complex64,
    set: unsafe fn(usize, Complex64),
}

impl Values {
    pub(super) fn new<P>(start: *const P, len: usize, datatype: Datatype) -> Result<Self> {
        let of = match datatype {
            F16 => Self::of::<f16>,
            F32 => Self::of::<f32>,
            Datatype::rocsparse_datatype_f64_r => Self::of::<f64>,
            Datatype::rocsparse_datatype_f32_c => Self::of::<Complex32>,
            Datatype::rocsparse_datatype_f64_c => Self::of::<Complex64>,
            _ => return Err(NOT_IMPLEMENTED),
        };
        require(len == 0 || !start.is_null(), INVALID_POINTER)?;
        Ok(of(start.expose_provenance(), len, datatype))
    }

    fn of<T: Scalar>(address: usize, len: usize, datatype: Datatype) -> Self {
        Self {
            datatype,
            len,
            width: size_of::<T>(),
            address,
            // SAFETY: the field is an unsafe function, whose caller passes a valid address.
            get: |at| unsafe {
                with_exposed_provenance_mut::<T>(at)
                    .read_unaligned()
                    .widen()
            },
            // SAFETY: as above.
            set: |at, z| unsafe {
                with_exposed_provenance_mut::<T>(at).write_unaligned(T::narrow(z))
            },
        }
    }

    pub(super) fn move_to(&mut self, start: *mut c_void) -> Result {
        require(!start.is_null(), INVALID_POINTER)?;
        self.address = start.expose_provenance();
        Ok(())
    }

    pub(super) fn access(&self, writes: bool) -> Access {
        let (start, bytes) = (
            with_exposed_provenance_mut::<u8>(self.address),
            self.len.saturating_mul(self.width),
        );
        if writes {
            Access::write(start, bytes)
        } else {
            Access::read(start, bytes)
        }
    }

    /// # Safety
    /// The element is in live memory.
    pub(super) unsafe fn get(&self, at: usize) -> Complex64 {
        // SAFETY: the caller's promise.
        unsafe { (self.get)(self.address + at * self.width) }
    }

    /// # Safety
    /// The element is in live memory.
    pub(super) unsafe fn set(&self, at: usize, value: Complex64) {
        // SAFETY: the caller's promise.
        unsafe { (self.set)(self.address + at * self.width, value) }
    }

    /// Stores `sum + beta * old`. The old value is not read if `beta` is zero.
    ///
    /// # Safety
    /// The element is in live memory.
    pub(super) unsafe fn update(&self, at: usize, sum: Complex64, beta: Complex64) {
        // SAFETY: the caller's promise.
        unsafe {
            self.set(
                at,
                if beta == Complex64::ZERO {
                    sum
                } else {
                    sum + times(beta, self.get(at))
                },
            )
        }
    }
}

/// A product that stays real if its factors are, even if one is infinite.
pub(super) fn times(a: Complex64, b: Complex64) -> Complex64 {
    match a.im == 0.0 && b.im == 0.0 {
        true => (a.re * b.re).into(),
        false => a * b,
    }
}

/// Reads a factor on the host.
///
/// # Safety
/// `start` is null or valid for a read of `datatype`.
pub(super) unsafe fn factor(start: *const c_void, datatype: Datatype) -> Result<Complex64> {
    // SAFETY: the caller's promise.
    Values::new(start, 1, datatype).map(|one| unsafe { one.get(0) })
}

/// Indices or offsets, of 32 or 64 bits.
#[derive(Clone, Copy, Default)]
pub(super) struct Indices {
    pub len: usize,
    pub is_wide: bool,
    address: usize,
}

impl Indices {
    pub(super) fn new<P>(start: *const P, len: usize, kind: rocsparse_indextype) -> Result<Self> {
        let is_wide = kind == rocsparse_indextype::rocsparse_indextype_i64;
        require(
            is_wide || kind == rocsparse_indextype::rocsparse_indextype_i32,
            NOT_IMPLEMENTED,
        )?;
        require(len == 0 || !start.is_null(), INVALID_POINTER)?;
        Ok(Self {
            len,
            is_wide,
            address: start.expose_provenance(),
        })
    }

    pub(super) fn move_to(&mut self, start: *mut c_void) {
        self.address = start.expose_provenance();
    }

    fn start<T>(&self) -> *mut T {
        with_exposed_provenance_mut(self.address)
    }

    pub(super) fn access(&self, writes: bool) -> Access {
        let words = self.len.saturating_mul(1 + usize::from(self.is_wide));
        if writes {
            Access::write::<i32>(self.start(), words)
        } else {
            Access::read::<i32>(self.start(), words)
        }
    }

    /// # Safety
    /// The element is in live memory.
    pub(super) unsafe fn get(&self, at: usize) -> i64 {
        // SAFETY: the caller's promise.
        unsafe {
            match self.is_wide {
                true => self.start::<i64>().add(at).read_unaligned(),
                false => self.start::<i32>().add(at).read_unaligned().into(),
            }
        }
    }

    /// # Safety
    /// The element is in live memory.
    pub(super) unsafe fn set(&self, at: usize, index: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.is_wide {
                true => self.start::<i64>().add(at).write_unaligned(index as i64),
                false => self.start::<i32>().add(at).write_unaligned(index as i32),
            }
        }
    }

    /// An index that is below `limit`. Any other is reported.
    ///
    /// # Safety
    /// The element is in live memory.
    pub(super) unsafe fn below(&self, at: usize, limit: usize) -> Option<usize> {
        // SAFETY: the caller's promise.
        let index = unsafe { self.get(at) };
        if index < 0 || index as usize >= limit {
            let why = format_args!(
                "sparse index or offset {index}, at position {at}, is outside 0..{limit}"
            );
            crate::report::report(crate::ReportKind::OutOfRange, why);
            return None;
        }
        Some(index as usize)
    }
}
