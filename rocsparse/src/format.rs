//! The storage formats, as type parameters. Indices count from zero in all of them.

pub(crate) use sealed::Kind;

/// A way to store a sparse matrix.
pub trait Format: sealed::Format + Copy + Send + Sync + 'static {}

/// A format that stores single entries: all but [`Bsr`].
pub trait Unblocked: Format {}

/// Compressed sparse rows: an offset for each row and one more, and a column for each entry.
/// Columns rise within a row.
#[derive(Clone, Copy, Debug)]
pub enum Csr {}

/// Compressed sparse columns: an offset for each column and one more, and a row for each entry.
/// Rows rise within a column.
#[derive(Clone, Copy, Debug)]
pub enum Csc {}

/// Coordinates: a row and a column for each entry, sorted by row and then by column.
#[derive(Clone, Copy, Debug)]
pub enum Coo {}

/// Block sparse rows: [`Csr`] whose entries are dense, square, row-major blocks.
#[derive(Clone, Copy, Debug)]
pub enum Bsr {}

/// ELLPACK: the same number of slots for each row. Slot `k` of row `i` is at `k * rows + i`.
/// Columns rise within a row, and its unused slots come last and have the column -1.
#[derive(Clone, Copy, Debug)]
pub enum Ell {}

mod sealed {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Kind {
        Csr,
        Csc,
        Coo,
        Bsr,
        Ell,
    }

    pub trait Format {
        const KIND: Kind;
        const NAME: &'static str;
    }
}

macro_rules! formats {
    ($($format:ident $name:literal),*) => {$(
        impl Format for $format {}

        impl sealed::Format for $format {
            const KIND: Kind = Kind::$format;
            const NAME: &'static str = $name;
        }
    )*};
}

formats!(Csr "CSR", Csc "CSC", Coo "COO", Bsr "BSR", Ell "ELL");

impl Unblocked for Csr {}
impl Unblocked for Csc {}
impl Unblocked for Coo {}
impl Unblocked for Ell {}
