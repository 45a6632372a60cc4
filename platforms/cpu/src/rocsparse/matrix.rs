//! Descriptors of sparse matrices, and reading their formats.

use std::ffi::c_void;

use num_complex::Complex64;
use rocm_core::Export;
use rocsparse_sys::{
    rocsparse_const_spmat_descr, rocsparse_datatype, rocsparse_direction, rocsparse_index_base,
    rocsparse_indextype, rocsparse_operation, rocsparse_spmat_attribute, rocsparse_spmat_descr,
};

use super::array::{Indices, Values};
use super::handle::free;
use super::{INVALID_SIZE, INVALID_VALUE, NOT_IMPLEMENTED, Result, option, require, size};
use crate::engine::Access;
use crate::engine::handle::{self, Object};
use crate::entry::{create, put};
use crate::report::{ReportKind, report};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Csr,
    Csc,
    Coo,
    Bsr { side: usize, by_rows: bool },
    Ell,
}

#[derive(Clone, Copy)]
pub(super) struct Matrix {
    pub format: Format,
    pub shape: [usize; 2],
    /// The offsets, or COO's rows.
    pub outer: Indices,
    pub inner: Indices,
    pub values: Values,
    pub is_upper: bool,
    pub has_unit_diagonal: bool,
    /// Whether a solve, or the product that this is the result of, has been analysed.
    pub is_analysed: bool,
}

impl Object for Matrix {
    const KIND: &'static str = "rocSPARSE sparse matrix descriptor";
}

/// How a routine reads a matrix.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Operation {
    pub transposes: bool,
    conjugates: bool,
}

impl Operation {
    pub(super) fn decode(raw: rocsparse_operation) -> Result<Self> {
        let conjugates = raw == rocsparse_operation::rocsparse_operation_conjugate_transpose;
        let transposes = conjugates || raw == rocsparse_operation::rocsparse_operation_transpose;
        require(
            transposes || raw == rocsparse_operation::rocsparse_operation_none,
            INVALID_VALUE,
        )?;
        Ok(Self {
            transposes,
            conjugates,
        })
    }

    /// Refuses an operation where the CPU device takes none.
    pub(super) fn require_plain(raw: rocsparse_operation) -> Result {
        require(!Self::decode(raw)?.transposes, NOT_IMPLEMENTED)
    }

    /// Where a row and a column end up.
    pub(super) fn place(self, [row, column]: [usize; 2]) -> [usize; 2] {
        if self.transposes {
            [column, row]
        } else {
            [row, column]
        }
    }

    pub(super) fn value(self, value: Complex64) -> Complex64 {
        if self.conjugates { value.conj() } else { value }
    }
}

/// For each row, the column, the value, and the value's position of each entry.
pub(super) type Rows = Vec<Vec<(usize, Complex64, usize)>>;

impl Matrix {
    /// The offsets or rows, the other indices, and the values come as an address and a count each.
    pub(super) fn new(
        format: Format,
        [rows, columns]: [i64; 2],
        [outer, inner, values]: [(*const c_void, i64); 3],
        (indices, base, datatype): (
            [rocsparse_indextype; 2],
            rocsparse_index_base,
            rocsparse_datatype,
        ),
    ) -> Result<Self> {
        require(
            base == rocsparse_index_base::rocsparse_index_base_zero,
            NOT_IMPLEMENTED,
        )?;
        require(values.1 <= rows.saturating_mul(columns), INVALID_SIZE)?;
        Ok(Self {
            format,
            shape: [size(rows)?, size(columns)?],
            outer: Indices::new(outer.0, size(outer.1)?, indices[0])?,
            inner: Indices::new(inner.0, size(inner.1)?, indices[1])?,
            values: Values::new(values.0, size(values.1)?, datatype)?,
            is_upper: false,
            has_unit_diagonal: false,
            is_analysed: false,
        })
    }

    /// The matrix behind `raw`, which must be CSR of `datatype`.
    pub(super) fn csr(
        raw: rocsparse_const_spmat_descr,
        datatype: rocsparse_datatype,
    ) -> Result<Self> {
        let matrix: Self = handle::get(raw)?;
        require(
            matrix.format == Format::Csr && matrix.values.datatype == datatype,
            NOT_IMPLEMENTED,
        )?;
        Ok(matrix)
    }

    /// Reads the indices, and reads or writes the values.
    pub(super) fn accesses(&self, writes_values: bool) -> [Access; 3] {
        [
            self.outer.access(false),
            self.inner.access(false),
            self.values.access(writes_values),
        ]
    }

    /// Calls `visit` with the row and column, and the value's position, of each entry. It stops at
    /// a corrupt index, and reports it.
    ///
    /// # Safety
    /// The indices are in live memory.
    pub(super) unsafe fn visit(&self, mut visit: impl FnMut([usize; 2], usize)) -> Option<()> {
        let ([rows, columns], count) = (self.shape, self.inner.len);
        // SAFETY: the caller's promise, and each position is within its array.
        let index = |at, limit| unsafe { self.inner.below(at, limit) };
        // SAFETY: as above.
        let outer = |at, limit| unsafe { self.outer.below(at, limit) };
        if matches!(self.format, Format::Coo | Format::Ell) {
            for at in 0..count {
                match self.format {
                    Format::Coo => visit([outer(at, rows)?, index(at, columns)?], at),
                    // SAFETY: as above.
                    _ if unsafe { self.inner.get(at) } == -1 => {}
                    _ => visit([at % rows, index(at, columns)?], at),
                }
            }
            return Some(());
        }
        let mut at = outer(0, 1)?;
        for line in 0..self.outer.len - 1 {
            let end = outer(line + 1, count + 1)?;
            if end < at {
                report(
                    ReportKind::OutOfRange,
                    format_args!("sparse offset {} falls", line + 1),
                );
                return None;
            }
            while at < end {
                match self.format {
                    Format::Csc => visit([index(at, rows)?, line], at),
                    Format::Bsr { side, by_rows } => {
                        let left = index(at, columns / side)? * side;
                        for k in 0..side * side {
                            let (down, across) = if by_rows {
                                (k / side, k % side)
                            } else {
                                (k % side, k / side)
                            };
                            visit([line * side + down, left + across], at * side * side + k);
                        }
                    }
                    _ => visit([line, index(at, columns)?], at),
                }
                at += 1;
            }
        }
        Some(())
    }

    /// Its entries after `operation`.
    ///
    /// # Safety
    /// Its arrays are in live memory.
    pub(super) unsafe fn rows(&self, operation: Operation) -> Rows {
        let mut rows = vec![Vec::new(); operation.place(self.shape)[0]];
        // SAFETY: the caller's promise.
        unsafe {
            self.visit(|place, at| {
                let [row, column] = operation.place(place);
                rows[row].push((column, operation.value(self.values.get(at)), at));
            })
        };
        rows
    }
}

pub(super) fn exports() -> Vec<Export> {
    entries!(rocsparse_sys:
        rocsparse_create_csr_descr = create_compressed::<true>,
        rocsparse_create_csc_descr = create_compressed::<false>,
        rocsparse_create_coo_descr, rocsparse_create_bsr_descr, rocsparse_create_ell_descr,
        rocsparse_destroy_spmat_descr, rocsparse_spmat_set_values, rocsparse_csr_set_pointers,
        rocsparse_spmat_get_size, rocsparse_spmat_set_attribute,
    )
}

unsafe fn create_compressed<const BY_ROWS: bool>(
    out: *mut rocsparse_spmat_descr,
    rows: i64,
    columns: i64,
    count: i64,
    offsets: *mut c_void,
    indices: *mut c_void,
    values: *mut c_void,
    offset_type: rocsparse_indextype,
    index_type: rocsparse_indextype,
    base: rocsparse_index_base,
    datatype: rocsparse_datatype,
) -> Result {
    let (format, lines) = match BY_ROWS {
        true => (Format::Csr, rows),
        false => (Format::Csc, columns),
    };
    let arrays = [
        (offsets as _, lines.saturating_add(1)),
        (indices as _, count),
        (values as _, count),
    ];
    let types = ([offset_type, index_type], base, datatype);
    // SAFETY: the caller passes a place for the result.
    unsafe { create(out, || Matrix::new(format, [rows, columns], arrays, types)) }
}

unsafe fn rocsparse_create_coo_descr(
    out: *mut rocsparse_spmat_descr,
    m: i64,
    n: i64,
    count: i64,
    rows: *mut c_void,
    columns: *mut c_void,
    values: *mut c_void,
    index_type: rocsparse_indextype,
    base: rocsparse_index_base,
    datatype: rocsparse_datatype,
) -> Result {
    let arrays = [rows, columns, values].map(|start| (start.cast_const(), count));
    let make = || {
        Matrix::new(
            Format::Coo,
            [m, n],
            arrays,
            ([index_type; 2], base, datatype),
        )
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { create(out, make) }
}

unsafe fn rocsparse_create_bsr_descr(
    out: *mut rocsparse_spmat_descr,
    m: i64,
    n: i64,
    blocks: i64,
    direction: rocsparse_direction,
    side: i64,
    offsets: *mut c_void,
    columns: *mut c_void,
    values: *mut c_void,
    offset_type: rocsparse_indextype,
    index_type: rocsparse_indextype,
    base: rocsparse_index_base,
    datatype: rocsparse_datatype,
) -> Result {
    let make = || {
        require(side > 0, INVALID_SIZE)?;
        let format = Format::Bsr {
            side: size(side)?,
            by_rows: direction == rocsparse_direction::rocsparse_direction_row,
        };
        let arrays = [
            (offsets as _, m + 1),
            (columns as _, blocks),
            (values as _, blocks * side * side),
        ];
        Matrix::new(
            format,
            [m * side, n * side],
            arrays,
            ([offset_type, index_type], base, datatype),
        )
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { create(out, make) }
}

unsafe fn rocsparse_create_ell_descr(
    out: *mut rocsparse_spmat_descr,
    m: i64,
    n: i64,
    columns: *mut c_void,
    values: *mut c_void,
    width: i64,
    index_type: rocsparse_indextype,
    base: rocsparse_index_base,
    datatype: rocsparse_datatype,
) -> Result {
    let slots = m.saturating_mul(width);
    let arrays = [
        (std::ptr::null(), 0),
        (columns as _, slots),
        (values as _, slots),
    ];
    let make = || {
        Matrix::new(
            Format::Ell,
            [m, n],
            arrays,
            ([index_type; 2], base, datatype),
        )
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { create(out, make) }
}

fn rocsparse_destroy_spmat_descr(raw: rocsparse_const_spmat_descr) -> Result {
    free::<Matrix>(raw)
}

fn rocsparse_spmat_set_values(raw: rocsparse_spmat_descr, start: *mut c_void) -> Result {
    handle::with(raw, |a: &mut Matrix| a.values.move_to(start))?
}

fn rocsparse_csr_set_pointers(
    raw: rocsparse_spmat_descr,
    offsets: *mut c_void,
    columns: *mut c_void,
    values: *mut c_void,
) -> Result {
    handle::with(raw, |a: &mut Matrix| {
        a.outer.move_to(offsets);
        a.inner.move_to(columns);
        a.values = Values::new(values, a.values.len, a.values.datatype)?;
        Ok(())
    })?
}

unsafe fn rocsparse_spmat_get_size(
    raw: rocsparse_const_spmat_descr,
    rows: *mut i64,
    columns: *mut i64,
    count: *mut i64,
) -> Result {
    let a: Matrix = handle::get(raw)?;
    let side = if let Format::Bsr { side, .. } = a.format {
        side
    } else {
        1
    };
    for (out, size) in [
        (rows, a.shape[0] / side),
        (columns, a.shape[1] / side),
        (count, a.inner.len),
    ] {
        // SAFETY: the caller passes places for the results.
        unsafe { put(out, size as i64) }?;
    }
    Ok(())
}

unsafe fn rocsparse_spmat_set_attribute(
    raw: rocsparse_spmat_descr,
    attribute: rocsparse_spmat_attribute,
    start: *const c_void,
    bytes: usize,
) -> Result {
    // SAFETY: the caller passes that many bytes.
    let value = unsafe { option(start, bytes) }?;
    require(value <= 1, INVALID_VALUE)?;
    handle::with(raw, |a: &mut Matrix| {
        *match attribute {
            rocsparse_spmat_attribute::rocsparse_spmat_fill_mode => &mut a.is_upper,
            rocsparse_spmat_attribute::rocsparse_spmat_diag_type => &mut a.has_unit_diagonal,
            _ => return Err(NOT_IMPLEMENTED),
        } = value == 1;
        Ok(())
    })?
}
