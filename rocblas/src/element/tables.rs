//! Each routine's C functions, by element type. Where `axpy` and `rot` have none, a kernel of ours
//! serves.

use hip::{Complex32, Complex64};
#[cfg(feature = "half")]
use hip::{bf16, f16};

use super::sealed::Number;
use crate::Multiply;
use crate::signature::*;
use crate::table::table;

/// Declares a trait with a table for each row, and implements it for the type of each column. A row
/// gives its table's type, the signature of its C functions, and their quirks.
macro_rules! tables {
    ($trait:ident: $bound:ident for $types:tt $($name:ident: $kind:ty = $call:tt $cells:tt;)*) => {
        pub trait $trait: $bound {
            $(const $name: $kind;)*
        }
        tables!(@columns $trait $types $($name: $kind = $call $cells;)*);
    };
    (@columns $trait:ident {} $($rows:tt)*) => {};
    (@columns $trait:ident {$(#[$gate:meta])? $type:ident $($types:tt)*}
        $($name:ident: $kind:ty = [$signature:ident $($quirk:ident)*] {$cell:tt $($cells:tt)*};)*
    ) => {
        $(#[$gate])?
        impl $trait for $type {
            $(const $name: $kind = table!($signature $cell $($quirk)*);)*
        }
        tables!(@columns $trait {$($types)*} $($name: $kind = [$signature $($quirk)*] {$($cells)*};)*);
    };
}

/// The type of a factor, and that of a real one.
type F<T> = <T as Multiply>::Factor;
type R<T> = <T as Number>::Part;

tables! {
    Float: Multiply for { f32 f64 Complex32 Complex64 #[cfg(feature = "half")] f16 #[cfg(feature = "half")] bf16 }
    AXPY: Option<Axpy<F<Self>, Self>> = [axpy] { [saxpy] [daxpy] [caxpy] [zaxpy] [(axpy ex)] [] };
    SCAL: Scal<F<Self>, Self> = [scal] { sscal dscal cscal zscal (scal ex) (scal ex) };
    DOT: Dot<Self> = [dot] { sdot ddot cdotu zdotu (dot ex) (dot ex) };
    DOTC: Dot<Self> = [dot] { sdot ddot cdotc zdotc (dotc ex) (dotc ex) };
    ROT: Option<Rot<Self, R<Self>, Self>> = [rot] { [srot] [drot] [crot] [zrot] [] [] };
}

tables! {
    Field: Number for { f32 f64 Complex32 Complex64 }
    COPY: CopyVector<Self> = [copy_vector] { scopy dcopy ccopy zcopy };
    SWAP: Swap<Self> = [swap] { sswap dswap cswap zswap };
    SCAL_REAL: Scal<R<Self>, Self> = [scal] { sscal dscal csscal zdscal };
    ROT_REAL: Rot<Self, R<Self>, R<Self>> = [rot] { srot drot csrot zdrot };
    ASUM: Asum<Self, R<Self>> = [asum] { sasum dasum scasum dzasum };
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
    HERK: Syrk<R<Self>, Self> = [syrk Level3] { ssyrk dsyrk cherk zherk };
    HER2K: Syr2k<R<Self>, Self> = [syr2k Level3] { ssyr2k dsyr2k cher2k zher2k };
    HERKX: Syr2k<R<Self>, Self> = [syr2k Level3] { ssyrkx dsyrkx cherkx zherkx };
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
    HER: Syr<R<Self>, Self> = [syr] { ssyr dsyr cher zher };
    HER_PACKED: Spr<R<Self>, Self> = [spr] { sspr dspr chpr zhpr };
    SYR2: Syr2<Self> = [syr2] { ssyr2 dsyr2 csyr2 zsyr2 };
    SYR2_PACKED: Option<Spr2<Self>> = [spr2] { [sspr2] [dspr2] [] [] };
    HER2: Syr2<Self> = [syr2] { ssyr2 dsyr2 cher2 zher2 };
    HER2_PACKED: Spr2<Self> = [spr2] { sspr2 dspr2 chpr2 zhpr2 };
}

tables! {
    Real: Number for { f32 f64 }
    ROTM: Rotm<Self> = [rotm DevicePointerMode] { srotm drotm };
    SEMIRING: GeamEx<Self> = [geam_ex Level3] { (geam_ex alone) (geam_ex alone) };
}
