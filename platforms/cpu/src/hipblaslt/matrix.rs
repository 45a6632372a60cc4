//! Matrices of any element type in device memory, read and written as `f64`.

use std::ptr::with_exposed_provenance_mut;

use half::{bf16, f16};
use lowp::{E8M0, F4E2M1, F6E2M3, F6E3M2, F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz};
use ndarray::{Array2, ArrayView2};
use rocm_reference::Scalar;

use super::descriptor::Layout;
use super::{Result, UNSUPPORTED};
use crate::engine::Access;

/// An element type.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub(super) enum Kind {
    F32,
    F16,
    Bf16,
    I8,
    I32,
    E4M3,
    E5M2,
    E4M3Fnuz,
    E5M2Fnuz,
    E2M3,
    E3M2,
    E2M1,
    E8M0,
}

impl Kind {
    /// From a `hipDataType`.
    pub(super) fn decode(code: u32) -> Result<Self> {
        Ok(match code {
            0 => Self::F32,
            2 => Self::F16,
            3 => Self::I8,
            10 => Self::I32,
            14 => Self::Bf16,
            28 => Self::E4M3,
            29 => Self::E5M2,
            31 => Self::E2M3,
            32 => Self::E3M2,
            33 => Self::E2M1,
            1000 => Self::E4M3Fnuz,
            1001 => Self::E5M2Fnuz,
            _ => return Err(UNSUPPORTED),
        })
    }

    fn bits(self) -> usize {
        match self {
            Self::F32 | Self::I32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::E2M3 | Self::E3M2 => 6,
            Self::E2M1 => 4,
            _ => 8,
        }
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F16 | Self::Bf16)
    }

    fn value(self, code: u32) -> f64 {
        let byte = code as u8;
        f64::from(match self {
            Self::I32 => return code.cast_signed().into(),
            Self::I8 => byte.cast_signed().into(),
            Self::F32 => f32::from_bits(code),
            Self::F16 => f16::from_bits(code as u16).to_f32(),
            Self::Bf16 => bf16::from_bits(code as u16).to_f32(),
            Self::E4M3 => F8E4M3::from_bits(byte).to_f32(),
            Self::E5M2 => F8E5M2::from_bits(byte).to_f32(),
            Self::E4M3Fnuz => F8E4M3Fnuz::from_bits(byte).to_f32(),
            Self::E5M2Fnuz => F8E5M2Fnuz::from_bits(byte).to_f32(),
            Self::E2M3 => F6E2M3::from_bits(byte).to_f32(),
            Self::E3M2 => F6E3M2::from_bits(byte).to_f32(),
            Self::E2M1 => F4E2M1::from_bits(byte).to_f32(),
            Self::E8M0 => E8M0::from_bits(byte).to_f32(),
        })
    }

    fn code(self, value: f64) -> u32 {
        match self {
            Self::I32 => (value as i64) as u32,
            Self::I8 => (value as i8).cast_unsigned().into(),
            Self::F32 => (value as f32).to_bits(),
            Self::F16 => f16::narrow(value).to_bits().into(),
            Self::Bf16 => bf16::narrow(value).to_bits().into(),
            Self::E4M3 => F8E4M3::from_f64(value).to_bits().into(),
            Self::E5M2 => F8E5M2::from_f64(value).to_bits().into(),
            Self::E4M3Fnuz => F8E4M3Fnuz::from_f64(value).to_bits().into(),
            Self::E5M2Fnuz => F8E5M2Fnuz::from_f64(value).to_bits().into(),
            _ => unreachable!("no kernel stores {self:?}"),
        }
    }
}

/// A batch of column-major matrices at an exposed address.
#[derive(Clone, Copy)]
pub(super) struct Matrix {
    pub address: usize,
    pub layout: Layout,
}

impl Matrix {
    /// One dense matrix, which every member of a batch shares.
    pub(super) fn dense(address: usize, kind: Kind, rows: usize, columns: usize) -> Self {
        let layout = Layout {
            kind,
            rows,
            columns,
            lead: rows,
            count: 1,
            stride: 0,
        };
        Self { address, layout }
    }

    pub(super) fn access(&self, writes: bool) -> Access {
        let Layout {
            kind,
            rows,
            columns,
            lead,
            count,
            stride,
        } = self.layout;
        let bytes = |elements: usize| elements.saturating_mul(kind.bits()).div_ceil(8);
        let start = with_exposed_provenance_mut::<u8>(self.address);
        let column = match writes {
            true => Access::write(start, bytes(rows)),
            false => Access::read(start, bytes(rows)),
        };
        column
            .repeat(columns, bytes(lead))
            .repeat(count, bytes(stride))
    }

    /// The first byte of an element, and its first bit there.
    fn locate(&self, member: usize, (row, column): (usize, usize)) -> (*mut u8, usize) {
        let Layout {
            kind, lead, stride, ..
        } = self.layout;
        let bit = (member * stride + column * lead + row) * kind.bits();
        (with_exposed_provenance_mut(self.address + bit / 8), bit % 8)
    }

    /// # Safety
    /// Its [`access`](Self::access) has been checked.
    pub(super) unsafe fn load(&self, member: usize, transposed: bool) -> Array2<f64> {
        let Layout {
            kind,
            rows,
            columns,
            ..
        } = self.layout;
        let matrix = Array2::from_shape_fn((rows, columns), |index| {
            let ((start, shift), mut bytes) = (self.locate(member, index), [0; 8]);
            // SAFETY: these bytes hold the element.
            unsafe { start.copy_to(bytes.as_mut_ptr(), (shift + kind.bits()).div_ceil(8)) };
            kind.value((u64::from_le_bytes(bytes) >> shift & ((1 << kind.bits()) - 1)) as u32)
        });
        if transposed {
            matrix.reversed_axes()
        } else {
            matrix
        }
    }

    /// # Safety
    /// Its [`access`](Self::access) has been checked, and `values` has its shape.
    pub(super) unsafe fn store(&self, member: usize, values: ArrayView2<'_, f64>) {
        let kind = self.layout.kind;
        for (index, &value) in values.indexed_iter() {
            let bytes = kind.code(value).to_le_bytes();
            // SAFETY: these bytes hold the element.
            unsafe {
                self.locate(member, index)
                    .0
                    .copy_from(bytes.as_ptr(), kind.bits() / 8)
            };
        }
    }
}
