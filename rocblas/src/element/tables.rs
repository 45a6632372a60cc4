//! Each routine's C functions, by element type. Where `axpy` and `rot` have none, a kernel of ours
//! serves.

use hip::{Complex32, Complex64};
#[cfg(feature = "half")]
use hip::{bf16, f16};

use crate::table::{Table, table};

/// Declares a trait with a table for each row, and implements it for the type of each column.
macro_rules! tables {
    ($trait:ident for $types:tt $($name:ident: $kind:ty, $traits:tt => $cells:tt;)*) => {
        pub trait $trait {
            $(const $name: $kind;)*
        }
        tables!(@columns $trait $types $($name: $kind, $traits => $cells;)*);
    };
    (@columns $trait:ident {} $($rows:tt)*) => {};
    (@columns $trait:ident {$(#[$gate:meta])? $type:ident $($types:tt)*}
        $($name:ident: $kind:ty, [$($flag:ident)*] => {$cell:tt $($cells:tt)*};)*
    ) => {
        $(#[$gate])?
        impl $trait for $type {
            $(const $name: $kind = table!($cell $($flag)*);)*
        }
        tables!(@columns $trait {$($types)*} $($name: $kind, [$($flag)*] => {$($cells)*};)*);
    };
}

tables! {
    Float for { f32 f64 Complex32 Complex64 #[cfg(feature = "half")] f16 #[cfg(feature = "half")] bf16 }
    AXPY: Option<Table>, [] => { [saxpy] [daxpy] [caxpy] [zaxpy] [(axpy ex)] [] };
    SCAL: Table, [] => { sscal dscal cscal zscal (scal ex) (scal ex) };
    DOT: Table, [] => { sdot ddot cdotu zdotu (dot ex) (dot ex) };
    DOTC: Table, [] => { sdot ddot cdotc zdotc (dotc ex) (dotc ex) };
    ROT: Option<Table>, [] => { [srot] [drot] [crot] [zrot] [] [] };
}

tables! {
    Field for { f32 f64 Complex32 Complex64 }
    COPY: Table, [] => { scopy dcopy ccopy zcopy };
    SWAP: Table, [] => { sswap dswap cswap zswap };
    SCAL_REAL: Table, [] => { sscal dscal csscal zdscal };
    ROT_REAL: Table, [] => { srot drot csrot zdrot };
    ASUM: Table, [] => { sasum dasum scasum dzasum };
    GBMV: Table, [] => { sgbmv dgbmv cgbmv zgbmv };
    GER: Table, [] => { sger dger cgeru zgeru };
    GERC: Table, [] => { sger dger cgerc zgerc };
    SYMM: Table, [Level3] => { ssymm dsymm csymm zsymm };
    SYRK: Table, [Level3] => { ssyrk dsyrk csyrk zsyrk };
    SYR2K: Table, [Level3] => { ssyr2k dsyr2k csyr2k zsyr2k };
    SYRKX: Table, [Level3] => { ssyrkx dsyrkx csyrkx zsyrkx };
    GEMMT: Table, [Level3] => { sgemmt dgemmt cgemmt zgemmt };
    TRMM: Table, [Level3] => { strmm dtrmm ctrmm ztrmm };
    TRSM: Table, [Level3] => { strsm dtrsm ctrsm ztrsm };
    GEAM: Table, [Level3] => { sgeam dgeam cgeam zgeam };
    HEMM: Table, [Level3] => { ssymm dsymm chemm zhemm };
    HERK: Table, [Level3] => { ssyrk dsyrk cherk zherk };
    HER2K: Table, [Level3] => { ssyr2k dsyr2k cher2k zher2k };
    HERKX: Table, [Level3] => { ssyrkx dsyrkx cherkx zherkx };
    DGMM: Table, [] => { sdgmm ddgmm cdgmm zdgmm };
    TRTRI: Table, [] => { (strtri narrow) (dtrtri narrow) (ctrtri narrow) (ztrtri narrow) };
    SYMV: Table, [] => { ssymv dsymv csymv zsymv };
    SYMV_BAND: Option<Table>, [] => { [ssbmv] [dsbmv] [] [] };
    SYMV_PACKED: Option<Table>, [] => { [sspmv] [dspmv] [] [] };
    HEMV: Table, [] => { ssymv dsymv chemv zhemv };
    HEMV_BAND: Table, [] => { ssbmv dsbmv chbmv zhbmv };
    HEMV_PACKED: Table, [] => { sspmv dspmv chpmv zhpmv };
    TRMV: Table, [] => { strmv dtrmv ctrmv ztrmv };
    TRMV_BAND: Table, [] => { stbmv dtbmv ctbmv ztbmv };
    TRMV_PACKED: Table, [] => { stpmv dtpmv ctpmv ztpmv };
    TRSV: Table, [] => { strsv dtrsv ctrsv ztrsv };
    TRSV_BAND: Table, [] => { stbsv dtbsv ctbsv ztbsv };
    TRSV_PACKED: Table, [NeverAsks] => { stpsv dtpsv ctpsv ztpsv };
    SYR: Table, [] => { ssyr dsyr csyr zsyr };
    SYR_PACKED: Table, [] => { sspr dspr cspr zspr };
    HER: Table, [] => { ssyr dsyr cher zher };
    HER_PACKED: Table, [] => { sspr dspr chpr zhpr };
    SYR2: Table, [] => { ssyr2 dsyr2 csyr2 zsyr2 };
    SYR2_PACKED: Option<Table>, [] => { [sspr2] [dspr2] [] [] };
    HER2: Table, [] => { ssyr2 dsyr2 cher2 zher2 };
    HER2_PACKED: Table, [] => { sspr2 dspr2 chpr2 zhpr2 };
}

tables! {
    Real for { f32 f64 }
    ROTM: Table, [OnDevice] => { srotm drotm };
    SEMIRING: Table, [Typed Level3] => { (geam_ex alone) (geam_ex alone) };
}
