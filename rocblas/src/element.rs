//! The element types, and each routine's C functions for them.

use hip::element::{self, Inexact};
use hip::interop::Type;
use hip::{Complex32, Complex64, map};
#[cfg(feature = "half")]
use hip::{bf16, f16};

use crate::signature::*;
use crate::sys::{self, rocblas_datatype};
use crate::table::{table, tables};

/// An element type that some routine takes.
pub trait Number: map::Number + Default + sealed::Number {}

/// An element type whose matrices [`gemm`](crate::Blas::gemm) multiplies into matrices of `C`.
///
/// | `Self` | `C` | factors and sums |
/// | --- | --- | --- |
/// | `f32`, `f64`, `Complex32`, `Complex64` | the same | the same |
/// | `f16`, `bf16` | the same, or `f32` | `f32` |
/// | `i8` | `i32` | `i32` |
pub trait Multiply<C = Self>: Number + sealed::Multiply<C, <Self as Multiply<C>>::Factor> {
    /// The type of alpha and beta, and of the sums.
    type Factor: Number;
}

/// A floating-point element type: a [`Field`], or `f16` or `bf16`, which are summed in `f32`.
///
/// `T::Real` is the type of its absolute value.
pub trait Float: Multiply + Inexact<Real: Number> + FloatTables {}

/// An element type that all of BLAS takes: `f32`, `f64`, `Complex32` or `Complex64`.
pub trait Field: Float + Multiply<Factor = Self> + element::Field + FieldTables {}

/// `f32` or `f64`.
pub trait Real: Field + Inexact<Real = Self> + RealTables {}

pub(crate) mod sealed {
    use super::{Geam, Gemm, Gemv, Type, map, rocblas_datatype};

    pub trait Number: map::Number + PartialEq {
        /// The C type with its layout.
        type C;
        const DATATYPE: rocblas_datatype;
        const COMPLEX: bool = matches!(Self::TYPE, Type::C32 | Type::C64);
        const ONE: Self;
    }

    pub trait Multiply<C, F>: Sized {
        const GEMM: Gemm<F, Self, C>;
        const GEMV: Option<Gemv<F, Self, C>>;
        /// The `geam` that conjugates a complex matrix.
        const CONJUGATE: Option<Geam<Self>>;
    }
}

macro_rules! numbers {
    ($($type:ty: $raw:ty, $datatype:ident, $one:expr;)*) => {$(
        impl Number for $type {}

        impl sealed::Number for $type {
            type C = $raw;
            const DATATYPE: rocblas_datatype = rocblas_datatype::$datatype;
            const ONE: Self = $one;
        }
    )*};
}

numbers! {
    i8: i8, rocblas_datatype_i8_r, 1;
    i32: i32, rocblas_datatype_i32_r, 1;
    i64: i64, rocblas_datatype_invalid, 1;
    f32: f32, rocblas_datatype_f32_r, 1.0;
    f64: f64, rocblas_datatype_f64_r, 1.0;
    Complex32: sys::rocblas_float_complex, rocblas_datatype_f32_c, Complex32::ONE;
    Complex64: sys::rocblas_double_complex, rocblas_datatype_f64_c, Complex64::ONE;
}

#[cfg(feature = "half")]
numbers! {
    f16: sys::rocblas_half, rocblas_datatype_f16_r, f16::ONE;
    bf16: sys::rocblas_bfloat16, rocblas_datatype_bf16_r, bf16::ONE;
}

macro_rules! products {
    ($($input:ty => $output:ty, $factor:ty: $gemm:tt, $gemv:tt, $conjugate:tt;)*) => {$(
        impl Multiply<$output> for $input {
            type Factor = $factor;
        }

        impl sealed::Multiply<$output, $factor> for $input {
            const GEMM: Gemm<$factor, Self, $output> = table!(gemm $gemm Level3 QueriesLate);
            const GEMV: Option<Gemv<$factor, Self, $output>> = table!(gemv $gemv);
            const CONJUGATE: Option<Geam<Self>> = table!(geam $conjugate);
        }
    )*};
}

products! {
    f32 => f32, f32: sgemm, [sgemv], [];
    f64 => f64, f64: dgemm, [dgemv], [];
    Complex32 => Complex32, Complex32: cgemm, [cgemv], [cgeam];
    Complex64 => Complex64, Complex64: zgemm, [zgemv], [zgeam];
    i8 => i32, i32: (gemm ex), [], [];
}

#[cfg(feature = "half")]
products! {
    f16 => f16, f32: (gemm ex), [(hshgemv batches)], [];
    f16 => f32, f32: (gemm ex), [(hssgemv batches)], [];
    bf16 => bf16, f32: (gemm ex), [(tstgemv batches)], [];
    bf16 => f32, f32: (gemm ex), [(tssgemv batches)], [];
}

macro_rules! members {
    ($($trait:ident: $($type:ty),*;)*) => {$($(impl $trait for $type {})*)*};
}

members! {
    Float: f32, f64, Complex32, Complex64;
    Field: f32, f64, Complex32, Complex64;
    Real: f32, f64;
}

#[cfg(feature = "half")]
members!(Float: f16, bf16;);

// Where `axpy` and `rot` have no function, a kernel of ours serves.
tables! {
    FloatTables: [Multiply + Inexact] for { f32 f64 Complex32 Complex64 #[cfg(feature = "half")] f16 #[cfg(feature = "half")] bf16 }
    AXPY: Option<Axpy<Self::Factor, Self>> = [axpy] { [saxpy] [daxpy] [caxpy] [zaxpy] [(axpy ex)] [] };
    SCAL: Scal<Self::Factor, Self> = [scal] { sscal dscal cscal zscal (scal ex) (scal ex) };
    DOT: Dot<Self> = [dot] { sdot ddot cdotu zdotu (dot ex) (dot ex) };
    DOTC: Dot<Self> = [dot] { sdot ddot cdotc zdotc (dotc ex) (dotc ex) };
    ROT: Option<Rot<Self, Self::Real, Self>> = [rot] { [srot] [drot] [crot] [zrot] [] [] };
}

tables! {
    FieldTables: [Inexact] for { f32 f64 Complex32 Complex64 }
    COPY: CopyVector<Self> = [copy_vector] { scopy dcopy ccopy zcopy };
    SWAP: Swap<Self> = [swap] { sswap dswap cswap zswap };
    SCAL_REAL: Scal<Self::Real, Self> = [scal] { sscal dscal csscal zdscal };
    ROT_REAL: Rot<Self, Self::Real, Self::Real> = [rot] { srot drot csrot zdrot };
    ASUM: Asum<Self, Self::Real> = [asum] { sasum dasum scasum dzasum };
    GBMV: Gbmv<Self> = [gbmv] { sgbmv dgbmv cgbmv zgbmv };
    GER: Ger<Self> = [ger] { sger dger cgeru zgeru };
    GERC: Ger<Self> = [ger] { sger dger cgerc zgerc };
    SYMM: Symm<Self> = [symm Level3] { ssymm dsymm csymm zsymm };
    SYRK: Syrk<Self, Self> = [syrk Level3] { ssyrk dsyrk csyrk zsyrk };
    SYR2K: Syr2k<Self, Self> = [syr2k Level3] { ssyr2k dsyr2k csyr2k zsyr2k };
    SYRKX: Syr2k<Self, Self> = [syr2k Level3] { ssyrkx dsyrkx csyrkx zsyrkx };
    GEMMT: Gemmt<Self> = [gemmt Level3] { sgemmt dgemmt cgemmt zgemmt };
    TRMM: Trmm<Self> = [trmm Level3] { strmm dtrmm ctrmm ztrmm };
    TRSM: Trsm<Self> = [trsm Level3] { strsm dtrsm ctrsm ztrsm };
    GEAM: Geam<Self> = [geam Level3] { sgeam dgeam cgeam zgeam };
    HEMM: Symm<Self> = [symm Level3] { ssymm dsymm chemm zhemm };
    HERK: Syrk<Self::Real, Self> = [syrk Level3] { ssyrk dsyrk cherk zherk };
    HER2K: Syr2k<Self::Real, Self> = [syr2k Level3] { ssyr2k dsyr2k cher2k zher2k };
    HERKX: Syr2k<Self::Real, Self> = [syr2k Level3] { ssyrkx dsyrkx cherkx zherkx };
    DGMM: Dgmm<Self> = [dgmm] { sdgmm ddgmm cdgmm zdgmm };
    TRTRI: Trtri<Self> = [trtri] { (strtri narrow) (dtrtri narrow) (ctrtri narrow) (ztrtri narrow) };
    SYMV: Symv<Self> = [symv] { ssymv dsymv csymv zsymv };
    SYMV_BAND: Option<Sbmv<Self>> = [sbmv] { [ssbmv] [dsbmv] [] [] };
    SYMV_PACKED: Option<Spmv<Self>> = [spmv] { [sspmv] [dspmv] [] [] };
    HEMV: Symv<Self> = [symv] { ssymv dsymv chemv zhemv };
    HEMV_BAND: Sbmv<Self> = [sbmv] { ssbmv dsbmv chbmv zhbmv };
    HEMV_PACKED: Spmv<Self> = [spmv] { sspmv dspmv chpmv zhpmv };
    TRMV: Trmv<Self> = [trmv] { strmv dtrmv ctrmv ztrmv };
    TRMV_BAND: Tbmv<Self> = [tbmv] { stbmv dtbmv ctbmv ztbmv };
    TRMV_PACKED: Tpmv<Self> = [tpmv] { stpmv dtpmv ctpmv ztpmv };
    TRSV: Trmv<Self> = [trmv] { strsv dtrsv ctrsv ztrsv };
    TRSV_BAND: Tbmv<Self> = [tbmv] { stbsv dtbsv ctbsv ztbsv };
    TRSV_PACKED: Tpmv<Self> = [tpmv NoQuery] { stpsv dtpsv ctpsv ztpsv };
    SYR: Syr<Self, Self> = [syr] { ssyr dsyr csyr zsyr };
    SYR_PACKED: Spr<Self, Self> = [spr] { sspr dspr cspr zspr };
    HER: Syr<Self::Real, Self> = [syr] { ssyr dsyr cher zher };
    HER_PACKED: Spr<Self::Real, Self> = [spr] { sspr dspr chpr zhpr };
    SYR2: Syr2<Self> = [syr2] { ssyr2 dsyr2 csyr2 zsyr2 };
    SYR2_PACKED: Option<Spr2<Self>> = [spr2] { [sspr2] [dspr2] [] [] };
    HER2: Syr2<Self> = [syr2] { ssyr2 dsyr2 cher2 zher2 };
    HER2_PACKED: Spr2<Self> = [spr2] { sspr2 dspr2 chpr2 zhpr2 };
}

tables! {
    RealTables: [Inexact] for { f32 f64 }
    ROTM: Rotm<Self> = [rotm DevicePointerMode] { srotm drotm };
    SEMIRING: GeamEx<Self> = [geam_ex Level3] { (geam_ex alone) (geam_ex alone) };
}
