//! Where each version of AMD SMI puts the fields that this crate reads.
//!
//! `tests/layouts/fields.txt` lists them all. Only two things move: one field of the metrics table,
//! and the distance between XGMI links.

use std::ffi::{c_char, c_void};
use std::mem::offset_of;

use crate::sys::*;
use crate::{Error, ErrorKind, Result};

/// Something that a call fills in.
///
/// # Safety
/// Any bytes make a valid value.
pub(crate) unsafe trait Output: Copy {
    /// What each byte is before the call. All ones makes a number that the call leaves alone read
    /// as absent, but text has to start empty.
    const BLANK: u8;
    /// Whether the layout may change between minor versions.
    const IS_STRUCT: bool;
}

macro_rules! outputs {
    ($(($blank:literal, $is_struct:literal) for $($type:ty),*;)*) => {$($(
        // SAFETY: it holds only numbers and raw pointers.
        unsafe impl Output for $type {
            const BLANK: u8 = $blank;
            const IS_STRUCT: bool = $is_struct;
        }
    )*)*};
}

outputs! {
    (0xFF, false) for u8, u16, i32, u32, i64, u64, *mut c_void, amdsmi_version_t;
    (0, false) for [c_char; 256];
    (0xFF, true) for amdsmi_clk_info_t, amdsmi_engine_usage_t, amdsmi_error_count_t,
        amdsmi_kfd_info_t, amdsmi_pcie_info_t, amdsmi_power_cap_info_t, amdsmi_power_info_t,
        amdsmi_retired_page_record_t, amdsmi_violation_status_t, amdsmi_xgmi_info_t,
        amdsmi_xgmi_link_status_t, RawStruct;
    (0, true) for amdsmi_asic_info_t, amdsmi_board_info_t, amdsmi_driver_info_t,
        amdsmi_evt_notification_data_t, amdsmi_proc_info_t, amdsmi_vbios_info_t, amdsmi_vram_info_t;
}

/// The bytes of a struct whose fields move. It is large enough for the metrics table or the links.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub(crate) struct RawStruct([u8; size_of::<amdsmi_gpu_metrics_t>()]);

const _: () = assert!(size_of::<amdsmi_link_metrics_t>() <= size_of::<RawStruct>());

impl RawStruct {
    pub(crate) fn u32_at(&self, offset: usize) -> u32 {
        u32::from_ne_bytes(std::array::from_fn(|index| self.0[offset + index]))
    }

    pub(crate) fn u64_at(&self, offset: usize) -> u64 {
        u64::from_ne_bytes(std::array::from_fn(|index| self.0[offset + index]))
    }
}

/// A major and minor version whose structs are known.
#[derive(Clone, Copy)]
pub(crate) struct Layout(u32, u32);

impl Layout {
    /// Each known major version, with its last known minor one.
    const KNOWN: [(u32, u32); 2] = [(26, 5), (27, 3)];

    /// Fails if the installed version is older than any known one. Its units and functions differ.
    pub(crate) fn check_floor() -> Result<()> {
        let (major, minor, _) = crate::version()?;
        let (floor, _) = Self::KNOWN[0];
        if major >= floor {
            return Ok(());
        }
        let message = format_args!("AMD SMI {major}.{minor} is older than {floor}.0");
        Err(Error::new(ErrorKind::UnsupportedVersion, message)
            .with_hint("install ROCm 7.0 or later"))
    }

    pub(crate) fn is_known() -> Result<bool> {
        let (major, minor, _) = crate::version()?;
        Ok(Self::of(major, minor).is_some())
    }

    pub(crate) fn installed() -> Result<Self> {
        let (major, minor, _) = crate::version()?;
        Self::of(major, minor).ok_or_else(|| unknown(major, minor))
    }

    fn of(major: u32, minor: u32) -> Option<Self> {
        let covers = |&(known, last): &(u32, u32)| major == known && minor <= last;
        Self::KNOWN.iter().any(covers).then_some(Self(major, minor))
    }

    /// Where `indep_throttle_status` is. Version 27 widened two counters before it.
    pub(crate) fn throttle_reasons(self) -> usize {
        match self {
            Self(26, _) => 112,
            _ => offset_of!(amdsmi_gpu_metrics_t, indep_throttle_status),
        }
    }

    /// Where the link numbered `index` starts in `links`.
    ///
    /// A link shrank by 8 bytes during 26.1 and grew back during 26.2, so there the contents have
    /// to tell. The builds with short links mark all of the first eight as XGMI. Among long links,
    /// one of those places is a reserved word.
    pub(crate) fn link(self, links: &RawStruct, index: usize) -> usize {
        const FIRST: usize = offset_of!(amdsmi_link_metrics_t, links);
        const LONG: usize = size_of::<amdsmi_link_metrics_t__links>();
        const SHORT: usize = LONG - 8;
        let kind = offset_of!(amdsmi_link_metrics_t__links, link_type);
        let xgmi = amdsmi_link_type_t::AMDSMI_LINK_TYPE_XGMI.0;
        let is_short = matches!(self, Self(26, 1 | 2))
            && (0..8).all(|index| links.u32_at(FIRST + index * SHORT + kind) == xgmi);
        FIRST + index * if is_short { SHORT } else { LONG }
    }
}

fn unknown(major: u32, minor: u32) -> Error {
    let known = Layout::KNOWN.map(|(major, last)| format!("{major}.0 to {major}.{last}"));
    let message = format_args!(
        "this reading needs a struct, whose layout in AMD SMI {major}.{minor} is not known"
    );
    Error::new(ErrorKind::UnsupportedVersion, message).with_hint(format_args!(
        "upgrade rocm-amdsmi, or install AMD SMI {}",
        known.join(" or ")
    ))
}

#[cfg(test)]
mod tests;
