//! Memory errors and retired pages.

use std::fmt;

use crate::sys::{self, amdsmi_gpu_block_t, amdsmi_memory_page_status_t};
use crate::vendor::{call, list, number, offered};
use crate::{Bytes, Gpu, Result};

/// A part of the chip that counts its errors. It is shown by AMD's name for it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[doc(alias = "amdsmi_gpu_block_t")]
pub struct Block(u32);

impl Block {
    /// The memory controller, which counts the errors of VRAM.
    pub const UMC: Self = Self(0);
    /// The copy engines.
    pub const SDMA: Self = Self(1);
    /// The graphics and compute engine.
    pub const GFX: Self = Self(2);

    /// Its value in the C interface.
    pub fn as_raw(self) -> amdsmi_gpu_block_t {
        amdsmi_gpu_block_t(1 << self.0)
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = "UMC SDMA GFX MMHUB ATHUB PCIE_BIF HDP XGMI_WAFL DF SMN SEM MP0 MP1 FUSE MCA \
                     VCN JPEG IH MPIO";
        match names.split(' ').nth(self.0 as usize) {
            Some(name) => f.pad(name),
            None => f.pad(&format!("block {}", self.0)),
        }
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The errors that one block has counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ErrorCounts {
    /// The block.
    pub block: Block,
    /// Errors that were corrected.
    pub correctable: Option<u64>,
    /// Errors that were not.
    pub uncorrectable: Option<u64>,
    /// Errors in data that nothing has used yet.
    pub deferred: Option<u64>,
}

/// What has become of a bad page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PageState {
    /// It is out of use.
    Retired,
    /// It will be taken out of use.
    Pending,
    /// It could not be taken out of use.
    Unretirable,
}

/// A page of VRAM that has had errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BadPage {
    /// Where it is, as the driver gives it: in GPU pages from the start of VRAM.
    pub page: u64,
    /// Its size.
    pub size: Bytes,
    /// What has become of it.
    pub state: Option<PageState>,
}

impl Gpu {
    /// The errors of each block that has ECC on and counts them, or `None` if no block does.
    ///
    /// # Errors
    /// If AMD SMI fails, or its [version](crate#versions) is unknown.
    #[doc(
        alias = "amdsmi_get_gpu_ecc_count",
        alias = "amdsmi_get_gpu_total_ecc_count"
    )]
    pub fn ecc_errors(&self) -> Result<Option<Vec<ErrorCounts>>> {
        // AMD SMI's own total is zero for a GPU that counts nothing.
        // SAFETY: it stores one number.
        let enabled = unsafe { self.get(&sys::amdsmi_get_gpu_ecc_enabled) }?;
        let enabled = enabled.and_then(number).unwrap_or(0);
        let mut counts = Vec::new();
        for block in (0..63).filter(|bit| (enabled >> bit) & 1 != 0).map(Block) {
            // SAFETY: it fills in one struct.
            let raw = self.read(|gpu, out| unsafe {
                call!(amdsmi_get_gpu_ecc_count(gpu, block.as_raw(), out))
            })?;
            counts.extend(raw.map(|raw| ErrorCounts {
                block,
                correctable: number(raw.correctable_count),
                uncorrectable: number(raw.uncorrectable_count),
                deferred: number(raw.deferred_count),
            }));
        }
        Ok((!counts.is_empty()).then_some(counts))
    }

    /// The pages of VRAM that have had errors.
    ///
    /// # Errors
    /// If AMD SMI fails, or its [version](crate#versions) is unknown.
    #[doc(alias = "amdsmi_get_gpu_memory_reserved_pages")]
    #[doc(alias = "amdsmi_get_gpu_bad_page_info")]
    pub fn bad_pages(&self) -> Result<Option<Vec<BadPage>>> {
        use amdsmi_memory_page_status_t as Status;
        // SAFETY: it stores at most `count` records. `amdsmi_get_gpu_bad_page_info` reads the same
        // list, but ignores the capacity.
        let records = list(|count, out| unsafe {
            call!(amdsmi_get_gpu_memory_reserved_pages(
                self.as_raw(),
                count,
                out
            ))
        });
        let page = |record: &sys::amdsmi_retired_page_record_t| BadPage {
            page: record.page_address,
            size: Bytes(record.page_size),
            state: match record.status {
                Status::AMDSMI_MEM_PAGE_STATUS_RESERVED => Some(PageState::Retired),
                Status::AMDSMI_MEM_PAGE_STATUS_PENDING => Some(PageState::Pending),
                Status::AMDSMI_MEM_PAGE_STATUS_UNRESERVABLE => Some(PageState::Unretirable),
                _ => None,
            },
        };
        let records = offered(records).map_err(|error| error.context(self))?;
        Ok(records.map(|records| records.iter().map(page).collect()))
    }

    /// How many bad pages it may have before the driver gives it up.
    ///
    /// # Errors
    /// If AMD SMI fails. It needs root.
    #[doc(alias = "amdsmi_get_gpu_bad_page_threshold")]
    pub fn bad_page_threshold(&self) -> Result<Option<u32>> {
        // SAFETY: it stores one number.
        Ok(unsafe { self.get(&sys::amdsmi_get_gpu_bad_page_threshold) }?.and_then(number))
    }
}
