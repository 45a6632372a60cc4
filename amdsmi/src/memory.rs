//! A GPU's memory.

use crate::layout::Layout;
use crate::sys::{self, amdsmi_memory_type_t, amdsmi_vram_type_t};
use crate::vendor::{call, number, sensor_value, text};
use crate::{Bytes, BytesPerSecond, Gpu, Result, fallback};

/// A kind of memory that a GPU uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Memory {
    /// Its own memory.
    Vram,
    /// The part of its own memory that the host can map.
    VisibleVram,
    /// The host's memory that it may map.
    Gtt,
}

impl Memory {
    fn raw(self) -> amdsmi_memory_type_t {
        match self {
            Self::Vram => amdsmi_memory_type_t::AMDSMI_MEM_TYPE_VRAM,
            Self::VisibleVram => amdsmi_memory_type_t::AMDSMI_MEM_TYPE_VIS_VRAM,
            Self::Gtt => amdsmi_memory_type_t::AMDSMI_MEM_TYPE_GTT,
        }
    }
}

/// What a GPU's own memory is made of.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Vram {
    /// The technology, such as `HBM3` or `GDDR6`.
    pub technology: Option<&'static str>,
    /// The maker's name.
    pub vendor: Option<String>,
    /// The width of the bus, in bits.
    pub bus_width: Option<u32>,
    /// The peak bandwidth at the present clock.
    pub bandwidth: Option<BytesPerSecond>,
}

fn technology(kind: amdsmi_vram_type_t) -> Option<&'static str> {
    use amdsmi_vram_type_t as Kind;
    Some(match kind {
        Kind::AMDSMI_VRAM_TYPE_HBM => "HBM",
        Kind::AMDSMI_VRAM_TYPE_HBM2 => "HBM2",
        Kind::AMDSMI_VRAM_TYPE_HBM2E => "HBM2E",
        Kind::AMDSMI_VRAM_TYPE_HBM3 => "HBM3",
        Kind::AMDSMI_VRAM_TYPE_HBM3E => "HBM3E",
        // AMD SMI 27.2, which is later than the bindings, calls it AMDSMI_VRAM_TYPE_HBM4.
        amdsmi_vram_type_t(6) => "HBM4",
        Kind::AMDSMI_VRAM_TYPE_DDR3 => "DDR3",
        Kind::AMDSMI_VRAM_TYPE_DDR4 => "DDR4",
        Kind::AMDSMI_VRAM_TYPE_DDR5 => "DDR5",
        Kind::AMDSMI_VRAM_TYPE_GDDR5 => "GDDR5",
        Kind::AMDSMI_VRAM_TYPE_GDDR6 => "GDDR6",
        Kind::AMDSMI_VRAM_TYPE_GDDR7 => "GDDR7",
        Kind::AMDSMI_VRAM_TYPE_LPDDR4 => "LPDDR4",
        Kind::AMDSMI_VRAM_TYPE_LPDDR5 => "LPDDR5",
        _ => return None,
    })
}

impl Gpu {
    /// How much it has of a kind of memory.
    ///
    /// # Errors
    /// If AMD SMI fails.
    #[doc(alias = "amdsmi_get_gpu_memory_total")]
    pub fn memory_total(&self, kind: Memory) -> Result<Option<Bytes>> {
        // SAFETY: it stores one number.
        let size = self
            .read(|gpu, out| unsafe { call!(amdsmi_get_gpu_memory_total(gpu, kind.raw(), out)) })?;
        Ok(size.and_then(number).map(Bytes))
    }

    /// How much of a kind of memory all processes use.
    ///
    /// # Errors
    /// If AMD SMI fails.
    #[doc(alias = "amdsmi_get_gpu_memory_usage")]
    pub fn memory_used(&self, kind: Memory) -> Result<Option<Bytes>> {
        // SAFETY: it stores one number.
        let size = self
            .read(|gpu, out| unsafe { call!(amdsmi_get_gpu_memory_usage(gpu, kind.raw(), out)) })?;
        Ok(size.and_then(number).map(Bytes))
    }

    /// What its own memory is made of.
    ///
    /// An unknown [version](crate#versions) of AMD SMI gives only a part.
    ///
    /// # Errors
    /// If AMD SMI fails.
    #[doc(alias = "amdsmi_get_gpu_vram_info")]
    pub fn vram(&self) -> Result<Vram> {
        if !Layout::is_known()? {
            return fallback::vram(*self);
        }
        // SAFETY: it fills in one struct.
        let vram = unsafe { self.get(&sys::amdsmi_get_gpu_vram_info) }?.unwrap_or_default();
        let gigabytes = sensor_value(vram.vram_max_bandwidth).filter(|&rate| rate != 0);
        Ok(Vram {
            technology: technology(vram.vram_type),
            vendor: text(&vram.vram_vendor),
            bus_width: sensor_value(vram.vram_bit_width).filter(|&bits| bits != 0),
            bandwidth: gigabytes.map(|rate| BytesPerSecond(u64::from(rate) * 1_000_000_000)),
        })
    }
}
