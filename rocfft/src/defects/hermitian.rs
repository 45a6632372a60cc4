//! The step before an inverse real transform.
//!
//! A real signal's spectrum is its own mirrored conjugate at zero and at the Nyquist frequency.
//! NumPy ignores any part that is not. Every version of rocFFT, and cuFFT, mixes that part into
//! the result, so a kernel takes it out first.

use std::ffi::c_void;
use std::sync::Arc;

use hip::Result;
use hip::interop::{BLOCK, Kernel, KernelCache, PRELUDE, Submission, Type};

use crate::element::sealed::Kind;
use crate::geometry::{Direction, Request};

/// The kernel, and its arguments for one plan.
pub(crate) struct Symmetry {
    kernel: Arc<Kernel>,
    /// The bytes from a real part to its imaginary part, unless the spectrum is planar.
    to_imaginary: Option<usize>,
    /// The kernel's `Arguments`, after the addresses.
    geometry: [usize; 8],
}

impl Symmetry {
    /// `None` unless `request` is an inverse real transform.
    pub(crate) fn of(request: &Request) -> Result<Option<Self>> {
        static KERNELS: KernelCache<usize> = KernelCache::new();
        if (request.direction, request.signal) != (Direction::Inverse, Kind::Real) {
            return Ok(None);
        }
        let (real, wide, width) = match request.precision {
            Type::F16 => ("F16", "F32", 2),
            Type::F32 => ("F32", "F32", 4),
            _ => ("F64", "F64", 8),
        };
        let kernel = KERNELS.get(request.device, &width, || {
            let source = include_str!("hermitian.hip");
            format!("{PRELUDE}using Part = rocm::{real};\nusing Wide = rocm::{wide};\n{source}")
        })?;
        let is_interleaved = request.spectrum == Kind::Interleaved;
        let parts = 1 + usize::from(is_interleaved);
        let (geometry, steps) = (&request.geometry, &request.geometry.spectrum);
        let axis = |at: usize| match geometry.lengths.get(at) {
            Some(&len) => (len, steps.strides[at] * parts),
            None => (1, 0),
        };
        let [(len, step), (columns, column_step), (rows, row_step)] = [0, 1, 2].map(axis);
        let edges = 2 - len % 2;
        Ok(Some(Self {
            kernel,
            to_imaginary: is_interleaved.then_some(width),
            geometry: [
                geometry.batch * rows * columns * edges,
                edges,
                len / 2 * step,
                steps.distance * parts,
                rows,
                row_step,
                columns,
                column_step,
            ],
        }))
    }

    /// Queues the kernel.
    ///
    /// # Safety
    /// `planes` has the spectrum that was planned for, which is declared to `work` as written.
    pub(crate) unsafe fn impose(
        &self,
        work: &mut Submission<'_>,
        planes: [*mut c_void; 2],
    ) -> Result<()> {
        let [re, im] = planes.map(<*mut _>::expose_provenance);
        let mut words = [0; 10];
        let addresses = [re, self.to_imaginary.map_or(im, |bytes| re + bytes)];
        for (word, value) in words.iter_mut().zip(addresses.iter().chain(&self.geometry)) {
            *word = *value as u64;
        }
        let blocks = self.geometry[0].div_ceil(BLOCK);
        // SAFETY: the words are the kernel's `Arguments`, and it reaches only elements of the
        // spectrum, which the caller has declared.
        unsafe { self.kernel.launch(work, blocks, &mut words) }
    }
}
