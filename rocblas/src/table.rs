//! A routine's entry points for one element type.

use hip::{Error, ErrorKind, Result};

use crate::sys::words::Entry;

/// How an entry point takes its operands. Each can do the work of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Form {
    Single,
    Strided,
    List,
}

/// A routine's entry points for one element type, and what sets it apart.
#[derive(Clone, Copy)]
#[expect(missing_debug_implementations, reason = "it is not exported")]
pub struct Table {
    /// By form, for 32-bit and then for 64-bit sizes.
    entries: [[&'static dyn Entry; 3]; 2],
    /// The first and the last form that it has.
    pub(crate) least: Form,
    pub(crate) most: Form,
    /// Whether it is told its operands' types, as the `_ex` functions are.
    pub(crate) typed: bool,
    /// Whether it takes its operands from the device only in device pointer mode.
    pub(crate) on_device: bool,
    /// Whether it may copy factors from the device to the host, and wait for them.
    pub(crate) fetches_factors: bool,
    /// Whether it is tried before its workspace is asked for. That suits GEMM, where the query is
    /// slow and a lack of workspace shows before anything is queued.
    pub(crate) asks_late: bool,
    /// Whether it needs no workspace and must not be asked, because rocBLAS would run it during the
    /// size query: a second time, unordered, and outside any graph.
    pub(crate) never_asks: bool,
}

impl Table {
    pub(crate) const fn new(entries: [[&'static dyn Entry; 3]; 2]) -> Self {
        Self {
            entries,
            least: Form::Single,
            most: Form::List,
            typed: false,
            on_device: false,
            fetches_factors: false,
            asks_late: false,
            never_asks: false,
        }
    }

    #[inline]
    pub(crate) fn entry(&self, form: Form, wide: bool) -> &'static dyn Entry {
        self.entries[usize::from(wide)][form as usize]
    }

    pub(crate) const fn with(mut self, traits: &[Trait]) -> Self {
        let mut index = 0;
        while index < traits.len() {
            match traits[index] {
                Trait::Typed => self.typed = true,
                Trait::OnDevice => self.on_device = true,
                Trait::Level3 => self.fetches_factors = true,
                Trait::AsksLate => self.asks_late = true,
                Trait::NeverAsks => self.never_asks = true,
                Trait::OnlyBatches => self.least = Form::Strided,
                Trait::NoLists => self.most = Form::Strided,
                Trait::NoBatches => self.most = Form::Single,
            }
            index += 1;
        }
        self
    }
}

/// The table of a routine that rocBLAS has for only some types.
pub(crate) fn offered<T>(table: &Option<Table>) -> Result<&Table> {
    table.as_ref().ok_or_else(|| {
        let element = std::any::type_name::<T>();
        let message = format_args!("rocBLAS has no such routine for {element} in this storage");
        Error::new(ErrorKind::Unsupported, message)
    })
}

/// What sets a routine apart; see the fields of [`Table`].
#[derive(Clone, Copy)]
pub(crate) enum Trait {
    Typed,
    OnDevice,
    Level3,
    AsksLate,
    NeverAsks,
    #[cfg_attr(not(feature = "half"), expect(dead_code))]
    OnlyBatches,
    NoLists,
    NoBatches,
}

/// The [`Table`] of the C function `rocblas_NAME` and its relatives.
macro_rules! table {
    (@of [$([$($name:tt)*])*] [$([$($wide:tt)*])*] $($trait:ident)*) => {
        pastey::paste!($crate::table::Table::new([
            [$(&$crate::sys::[<rocblas_ $($name)*>]),*],
            [$(&$crate::sys::[<rocblas_ $($wide)*>]),*],
        ]))
        .with(&[$($crate::table::Trait::$trait),*])
    };
    ([] $($trait:ident)*) => { None };
    ([$name:tt] $($trait:ident)*) => { Some(table!($name $($trait)*)) };
    (($name:ident ex) $($trait:ident)*) => {
        table!(@of [[$name _ex] [$name _strided_batched_ex] [$name _batched_ex]]
            [[$name _ex_64] [$name _strided_batched_ex_64] [$name _batched_ex_64]] Typed $($trait)*)
    };
    (($name:ident narrow) $($trait:ident)*) => {
        table!(@of [[$name] [$name _strided_batched] [$name _batched]]
            [[$name] [$name _strided_batched] [$name _batched]] $($trait)*)
    };
    (($name:ident batches) $($trait:ident)*) => {
        table!(@of [[$name _strided_batched] [$name _strided_batched] [$name _batched]]
            [[$name _strided_batched_64] [$name _strided_batched_64] [$name _batched_64]]
            OnlyBatches $($trait)*)
    };
    (($name:ident alone) $($trait:ident)*) => {
        table!(@of [[$name] [$name] [$name]] [[$name] [$name] [$name]] NoBatches $($trait)*)
    };
    ($name:ident $($trait:ident)*) => {
        table!(@of [[$name] [$name _strided_batched] [$name _batched]]
            [[$name _64] [$name _strided_batched_64] [$name _batched_64]] $($trait)*)
    };
}
pub(crate) use table;
