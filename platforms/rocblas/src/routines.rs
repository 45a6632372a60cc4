//! The routines, with a letter for the role of each parameter after the handle.
//!
//! | letter | role |
//! | --- | --- |
//! | `o`, `n` | an option, a size |
//! | `f`, `r` | a factor, a real factor |
//! | `A` | an array with a leading dimension or increment |
//! | `P`, `Q` | an array without, a real one |
//! | `R`, `M`, `I` | results: elements, magnitudes, indices |
//! | `#` | the count of a batch, where it is not last |
//! | `D`, `t`, `x` | only in `_ex` functions: an array, a type, another value |

use rocblas_sys::rocblas_status;
use rocm_core::Export;

use crate::words::{Body, Implement};
use crate::{Routine, dispatch};

/// Pushes the exports of the routine with this prefix and family.
macro_rules! routine {
    (@of $list:ident, $prefix:expr, $family:ident, $parameters:literal, [$($index:literal)*]
        $([$($name:tt)*])*) => {pastey::paste!({
        static ROUTINE: Routine = Routine {
            prefix: $prefix,
            family: stringify!($family),
            parameters: $parameters,
            entries: [$(&rocblas_sys::[<rocblas_ $($name)*>]),*],
        };
        struct At<const INDEX: usize>;
        impl<const INDEX: usize> Body for At<INDEX> {
            unsafe fn run(words: &[i64]) -> rocblas_status {
                // SAFETY: the same contract.
                unsafe { dispatch(&ROUTINE, INDEX, words) }
            }
        }
        // A form that the routine lacks repeats another entry point, with that one's index.
        $($list.push(rocblas_sys::[<rocblas_ $($name)*>].implement::<At<$index>>());)*
    })};
    ($list:ident, ex, $f:ident, $parameters:literal) => {
        routine!(@of $list, "", $f, $parameters, [0 1 2 3 4 5]
            [$f _ex] [$f _strided_batched_ex] [$f _batched_ex]
            [$f _ex_64] [$f _strided_batched_ex_64] [$f _batched_ex_64])
    };
    ($list:ident, alone, $f:ident, $parameters:literal) => {
        routine!(@of $list, "", $f, $parameters, [0 0 0 0 0 0] [$f] [$f] [$f] [$f] [$f] [$f])
    };
    ($list:ident, (narrow $p:ident), $f:ident, $parameters:literal) => {
        routine!(@of $list, stringify!($p), $f, $parameters, [0 1 2 0 1 2]
            [$p $f] [$p $f _strided_batched] [$p $f _batched]
            [$p $f] [$p $f _strided_batched] [$p $f _batched])
    };
    ($list:ident, (batches $p:ident), $f:ident, $parameters:literal) => {
        routine!(@of $list, stringify!($p), $f, $parameters, [1 1 2 4 4 5]
            [$p $f _strided_batched] [$p $f _strided_batched] [$p $f _batched]
            [$p $f _strided_batched_64] [$p $f _strided_batched_64] [$p $f _batched_64])
    };
    ($list:ident, $p:ident, $f:ident, $parameters:literal) => {
        routine!(@of $list, stringify!($p), $f, $parameters, [0 1 2 3 4 5]
            [$p $f] [$p $f _strided_batched] [$p $f _batched]
            [$p $f _64] [$p $f _strided_batched_64] [$p $f _batched_64])
    };
}

macro_rules! routines {
    ($($family:ident $parameters:literal: $($prefix:tt),*;)*) => {
        pub(crate) fn exports() -> Vec<Export> {
            let mut list = Vec::new();
            $({
                fn $family(list: &mut Vec<Export>) {
                    $(routine!(list, $prefix, $family, $parameters);)*
                }
                $family(&mut list);
            })*
            list.sort_by_key(Export::name);
            list.dedup_by_key(|export| export.name());
            list
        }
    };
}

routines! {
    axpy "nftAA#t": s, d, c, z, ex;
    scal "nftA#t": s, d, c, z, cs, zd, ex;
    copy "nAA": s, d, c, z;
    swap "nAA": s, d, c, z;
    dot "nAA#Rtt": s, d, ex;
    dotu "nAA#R": c, z;
    dotc "nAA#Rtt": c, z, ex;
    nrm2 "nA#Mtt": s, d, sc, dz, ex;
    asum "nA#M": s, d, sc, dz;
    amax "nA#I": is, id, ic, iz;
    amin "nA#I": is, id, ic, iz;
    rot "nAArft#t": s, d, c, z, cs, zd, ex;
    rotg "PPQP": s, d, c, z;
    rotm "nAAP": s, d;
    rotmg "PPPPP": s, d;

    gemv "onnfAAfA": s, d, c, z, (batches hsh), (batches hss), (batches tst), (batches tss);
    gbmv "onnnnfAAfA": s, d, c, z;
    symv "onfAAfA": s, d, c, z;
    hemv "onfAAfA": c, z;
    sbmv "onnfAAfA": s, d;
    hbmv "onnfAAfA": c, z;
    spmv "onfPAfA": s, d;
    hpmv "onfPAfA": c, z;
    trmv "ooonAA": s, d, c, z;
    trsv "ooonAA": s, d, c, z;
    tbmv "ooonnAA": s, d, c, z;
    tbsv "ooonnAA": s, d, c, z;
    tpmv "ooonPA": s, d, c, z;
    tpsv "ooonPA": s, d, c, z;
    ger "nnfAAA": s, d;
    geru "nnfAAA": c, z;
    gerc "nnfAAA": c, z;
    syr "onfAA": s, d, c, z;
    her "onrAA": c, z;
    spr "onfAP": s, d, c, z;
    hpr "onrAP": c, z;
    syr2 "onfAAA": s, d, c, z;
    her2 "onfAAA": c, z;
    spr2 "onfAAP": s, d;
    hpr2 "onfAAP": c, z;

    gemm "oonnnfAAfAD#txxx": s, d, c, z, ex;
    gemmt "ooonnfAAfA": s, d, c, z;
    symm "oonnfAAfA": s, d, c, z;
    hemm "oonnfAAfA": c, z;
    syrk "oonnfAfA": s, d, c, z;
    herk "oonnrArA": c, z;
    syr2k "oonnfAAfA": s, d, c, z;
    her2k "oonnfAArA": c, z;
    syrkx "oonnfAAfA": s, d, c, z;
    herkx "oonnfAArA": c, z;
    trmm "oooonnfAAA": s, d, c, z;
    trsm "oooonnfAA": s, d, c, z;
    trtri "oonAA": (narrow s), (narrow d), (narrow c), (narrow z);
    geam "oonnfAfAA": s, d, c, z;
    dgmm "onnAAA": s, d, c, z;
    geam_ex "oonnnfAAfADtx": alone;
}
