//! The shape of a launch.

use super::Attributes;
use crate::{Error, ErrorKind, Properties, Result};

/// A size along up to three axes: a `u32`, or an array or tuple of two or three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "dim3")]
pub struct Extent([u32; 3]);

macro_rules! extents {
    ($($type:ty: $pattern:pat => $axes:expr;)*) => {$(
        impl From<$type> for Extent {
            #[inline]
            fn from($pattern: $type) -> Self {
                Self($axes)
            }
        }
    )*};
}

extents! {
    u32: x => [x, 1, 1];
    [u32; 2]: [x, y] => [x, y, 1];
    [u32; 3]: axes => axes;
    (u32, u32): (x, y) => [x, y, 1];
    (u32, u32, u32): (x, y, z) => [x, y, z];
}

/// How many threads a launch has, and what they share. A grid of no blocks launches nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct LaunchConfig {
    pub(super) grid: [u32; 3],
    pub(super) block: [u32; 3],
    pub(super) shared_bytes: usize,
    pub(super) cooperative: bool,
}

impl LaunchConfig {
    /// A `grid` of blocks, each a `block` of threads.
    #[inline]
    pub fn new(grid: impl Into<Extent>, block: impl Into<Extent>) -> Self {
        Self {
            grid: grid.into().0,
            block: block.into().0,
            shared_bytes: 0,
            cooperative: false,
        }
    }

    /// At least `count` threads along x, in blocks of 256. The kernel must ignore the excess.
    #[inline]
    pub fn for_elements(count: usize) -> Self {
        // A grid this large is refused at the launch.
        let blocks = u32::try_from(count.div_ceil(256)).unwrap_or(u32::MAX);
        Self::new(blocks, 256)
    }

    /// Gives each block this many bytes for its `extern __shared__` array.
    #[inline]
    pub fn shared_memory(mut self, bytes: usize) -> Self {
        self.shared_bytes = bytes;
        self
    }

    /// Runs all blocks at once, so that they can wait for each other. The grid must fit the
    /// device (see [`RawFunction::active_blocks`](super::RawFunction::active_blocks)), and the
    /// launch cannot be captured.
    #[doc(alias = "hipModuleLaunchCooperativeKernel")]
    #[inline]
    pub fn cooperative(mut self) -> Self {
        self.cooperative = true;
        self
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.grid.contains(&0)
    }

    /// The threads in a block, saturating.
    #[inline]
    pub(super) fn block_size(&self) -> u32 {
        let [x, y, z] = self.block;
        x.saturating_mul(y).saturating_mul(z)
    }

    /// Checks it against the limits of a device and a kernel.
    #[inline]
    pub(super) fn check(&self, device: &Properties, kernel: &Attributes) -> Result<()> {
        let Self { grid, block, .. } = self;
        let (threads, most) = (self.block_size(), kernel.max_threads_per_block);
        let within = |size: &[u32; 3], limit: &[u32; 3]| (0..3).all(|i| size[i] <= limit[i]);
        if threads == 0 || threads > most || !within(block, &device.max_block_size) {
            return refuse(format_args!(
                "a block of {block:?} is outside the limits: 1 to {most} threads for this \
                 kernel, and {:?} by axis",
                device.max_block_size
            ));
        }
        // AMD's dispatch packet counts an axis's threads in 32 bits.
        if (0..3).any(|axis| grid[axis].checked_mul(block[axis]).is_none()) {
            let message = format_args!(
                "a grid of {grid:?} blocks of {block:?} has 2^32 or more threads along one axis"
            );
            return Err(Error::new(ErrorKind::Overflow, message)
                .with_hint("launch fewer blocks, and loop in the kernel"));
        }
        if !within(grid, &device.max_grid_size) {
            let most = device.max_grid_size;
            return refuse(format_args!(
                "a grid of {grid:?} is past the device's limit of {most:?}"
            ));
        }
        if self.shared_bytes > kernel.max_dynamic_shared_memory {
            return refuse(format_args!(
                "{} bytes of dynamic shared memory are past the limit of {}, beside the kernel's \
                 own {}",
                self.shared_bytes, kernel.max_dynamic_shared_memory, kernel.static_shared_memory
            ));
        }
        Ok(())
    }
}

/// Out of line, to keep a launch's code short.
#[cold]
#[inline(never)]
fn refuse(message: std::fmt::Arguments<'_>) -> Result<()> {
    Err(Error::new(ErrorKind::InvalidArgument, message))
}
