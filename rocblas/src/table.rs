//! A routine's entry points for one element type.

use std::ops::Deref;

use hip::{Error, ErrorKind, Result};
use rocm_core::Symbol;

/// A routine for one element type. [`signature`](crate::signature) names its type for each family.
#[derive(Clone, Copy)]
pub struct Table<F> {
    /// Calls the entry point that a plan asks for.
    pub(crate) call: F,
    /// One of the entry points, which tells whether the library has the routine.
    pub(crate) symbol: &'static dyn Deref<Target = Symbol>,
    pub(crate) quirks: &'static [Quirk],
}

/// What sets a routine apart.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quirk {
    /// It takes its operands from the device only in device pointer mode.
    DevicePointerMode,
    /// It may copy factors from the device to the host, and wait for them.
    Level3,
    /// It is tried before the size query. That suits GEMM, where the query is slow and a lack of
    /// workspace shows before anything is queued.
    QueriesLate,
    /// It needs no workspace and must skip the size query, because rocBLAS would run it during the
    /// query: a second time, unordered, and outside any graph.
    NoQuery,
    OnlyBatches,
    NoLists,
    NoBatches,
}

/// The table of a routine that rocBLAS has for only some types.
pub(crate) fn offered<T, F>(table: Option<Table<F>>) -> Result<Table<F>> {
    table.ok_or_else(|| {
        let element = std::any::type_name::<T>();
        let message = format_args!("rocBLAS has no such routine for {element} in this storage");
        Error::new(ErrorKind::Unsupported, message)
    })
}

/// The [`Table`] of the C function `rocblas_NAME` and its relatives, which have this signature. A
/// name in brackets makes it an `Option`.
macro_rules! table {
    (@entry []) => { None };
    (@entry [$($name:tt)*]) => { pastey::paste!(Some(&$crate::sys::[<rocblas_ $($name)*>])) };
    (@of $signature:ident $symbol:tt [$($narrow:tt)*] [$($wide:tt)*] $($quirk:ident)*) => {
        $crate::table::Table {
            // SAFETY: the field is an unsafe function with the same contract.
            call: |call, arguments| unsafe {
                use $crate::signature::$signature;
                match call.1.wide {
                    false => $signature(($(table!(@entry $narrow)),*), call, arguments),
                    true => $signature(($(table!(@entry $wide)),*), call, arguments),
                }
            },
            symbol: table!(@entry $symbol).unwrap(),
            quirks: &[$($crate::table::Quirk::$quirk),*],
        }
    };
    ($signature:ident [] $($quirk:ident)*) => { None };
    ($signature:ident [$name:tt] $($quirk:ident)*) => { Some(table!($signature $name $($quirk)*)) };
    ($signature:ident ($name:ident ex) $($quirk:ident)*) => {
        pastey::paste!(table!(@of [<$signature _ex>] [$name _ex]
            [[$name _ex] [$name _strided_batched_ex] [$name _batched_ex]]
            [[$name _ex_64] [$name _strided_batched_ex_64] [$name _batched_ex_64]] $($quirk)*))
    };
    ($signature:ident ($name:ident narrow) $($quirk:ident)*) => {
        table!(@of $signature [$name] [[$name] [$name _strided_batched] [$name _batched]]
            [[$name] [$name _strided_batched] [$name _batched]] $($quirk)*)
    };
    ($signature:ident ($name:ident batches) $($quirk:ident)*) => {
        table!(@of $signature [$name _batched] [[] [$name _strided_batched] [$name _batched]]
            [[] [$name _strided_batched_64] [$name _batched_64]] OnlyBatches $($quirk)*)
    };
    ($signature:ident ($name:ident alone) $($quirk:ident)*) => {
        table!(@of $signature [$name] [[$name] [] []] [[$name] [] []] NoBatches $($quirk)*)
    };
    ($signature:ident $name:ident $($quirk:ident)*) => {
        table!(@of $signature [$name] [[$name] [$name _strided_batched] [$name _batched]]
            [[$name _64] [$name _strided_batched_64] [$name _batched_64]] $($quirk)*)
    };
}
pub(crate) use table;

/// Declares a trait with a table for each row, and implements it for the type of each column. A row
/// gives its table's type, the signature of its C functions, and their quirks.
macro_rules! tables {
    ($trait:ident: [$($bound:tt)*] for $types:tt $($name:ident: $kind:ty = $call:tt $cells:tt;)*) => {
        pub trait $trait: $($bound)* {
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
pub(crate) use tables;
