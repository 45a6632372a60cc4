//! What RCCL gets wrong, and the ways round it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use hip::{Buffer, Device, Error, Result, Slice, SliceMut, Stream};

use crate::sys::{self, ncclDataType_t};
use crate::{Number, Reduction, invalid};

/// RCCL 2.27 checks this variable once, in the first call that makes an identifier or a
/// communicator. If device 0 is a gfx942 or gfx950 whose MEC firmware is old or cannot be read,
/// that call and every later one gives a bare `ncclSystemError`. The check came with
/// <https://github.com/ROCm/rccl/pull/1867>.
const VARIABLE: &str = "HSA_NO_SCRATCH_RECLAIM";

/// The architectures that RCCL checks, each with the first firmware that passes.
const FIRMWARE: [(&str, u32); 2] = [("gfx942", 177), ("gfx950", 24)];

/// Whether RCCL has passed its check, which rules it out as the cause of any later error.
static HAS_STARTED: AtomicBool = AtomicBool::new(false);

/// Takes the outcome of a call that starts RCCL, and adds a hint if the check can be the cause.
pub(crate) fn explain<T>(outcome: Result<T>) -> Result<T> {
    HAS_STARTED.fetch_or(outcome.is_ok(), Ordering::Relaxed);
    outcome.map_err(|error| match suspect(&error) {
        Some((arch, firmware)) => error.with_hint(format_args!(
            "RCCL can refuse to start on {arch} if the GPU's MEC firmware is older than \
             {firmware} or cannot be read: run the program with {VARIABLE}=1, or update the \
             firmware; NCCL_DEBUG=WARN shows RCCL's own reason"
        )),
        None => error,
    })
}

/// Device 0's entry of [`FIRMWARE`], if the check can have caused `error`.
fn suspect(error: &Error) -> Option<(&'static str, u32)> {
    let refusal = i64::from(sys::ncclResult_t::ncclSystemError.0);
    if error.vendor_status()?.code != refusal
        || HAS_STARTED.load(Ordering::Relaxed)
        || std::env::var_os(VARIABLE).is_some_and(|value| value == "1")
    {
        return None;
    }
    let device = Device::new(0).ok()?;
    let arch = &device.properties().arch;
    FIRMWARE
        .into_iter()
        .find(|(name, _)| arch.starts_with(name))
}

/// A 64-bit copy of the input of an average. Every version of RCCL adds integers up in their own
/// type before it divides, so that the average of the bytes 200 and 100 is 22.
pub(crate) struct Widened<'a> {
    pub(crate) values: Buffer<i64>,
    part: Range<usize>,
    /// Where the result goes, on a rank that gets one.
    pub(crate) result: Option<SliceMut<'a, u8>>,
    narrow: fn(&Stream, Slice<'_, i64>, SliceMut<'_, u8>) -> Result<()>,
}

impl<'a> Widened<'a> {
    pub(crate) fn is_needed<T: Number>(reduction: Reduction<'_, T>) -> bool {
        use ncclDataType_t as Type;
        let narrow = [
            Type::ncclInt8,
            Type::ncclUint8,
            Type::ncclInt32,
            Type::ncclUint32,
        ];
        matches!(reduction, Reduction::Average) && narrow.contains(&T::RAW)
    }

    /// Copies `input`, or else `output` for a call in place. The average is going to replace the
    /// copy's elements in `part`, which is empty on a rank that gets no result.
    pub(crate) fn new<T: Number>(
        stream: &Stream,
        input: Option<Slice<'_, T>>,
        output: Option<SliceMut<'a, T>>,
        part: Range<usize>,
    ) -> Result<Self> {
        let source = input.or(output.as_ref().map(|output| output.as_slice()));
        let source = source.ok_or_else(|| invalid("an average needs an input"))?;
        // SAFETY: the map writes every element.
        let mut values = unsafe { stream.uninit(source.len()) }?;
        stream.map(source, &mut values, |x| x.cast())?;
        let place = if input.is_some() {
            0..part.len()
        } else {
            part.clone()
        };
        let result = output.map(|output| output.into_slice(place)?.cast());
        Ok(Self {
            values,
            part,
            result: result.transpose()?,
            narrow: |stream, wide, bytes| stream.map(wide, bytes.cast::<T>()?, |x| x.cast()),
        })
    }

    /// Writes the result, once the collective has been queued.
    pub(crate) fn finish(&mut self, stream: &Stream) -> Result<()> {
        let average = self.values.slice(self.part.clone())?;
        (self.result.take()).map_or(Ok(()), |result| (self.narrow)(stream, average, result))
    }
}
