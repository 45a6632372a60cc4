//! Turning a `DevicePtr` or `DevicePtrMut` into memory that the `hip` crate tracks.

use hip::interop::alias;
use hip::{Buffer, Element, Error, ErrorKind, Slice, SliceMut};

use super::element::ElementType;
use super::pointer::{DevicePtr, DevicePtrMut, Loan, Region, SyncOnDrop};
use super::{CudaStream, address};
use crate::driver::sys::CUdeviceptr;
use crate::status::{invalid, unsupported};

/// The memory of a [`DevicePtr`] or [`DevicePtrMut`], for the length of one call.
pub(crate) struct Operand<'a> {
    pub(crate) bytes: Buffer<u8>,
    /// The guard of another crate, which has to outlast the queueing of the work.
    #[allow(dead_code, reason = "it acts when it is dropped")]
    pub(crate) foreign: Option<SyncOnDrop<'a>>,
}

pub(crate) fn input<'a, T>(
    slice: &'a impl DevicePtr<T>,
    stream: &'a CudaStream,
) -> hip::Result<Operand<'a>> {
    match slice.tracked() {
        Some(region) => Operand::tracked(region, stream),
        None => foreign::<T>(slice.len(), slice.device_ptr(stream), stream, false),
    }
}

pub(crate) fn output<'a, T>(
    slice: &'a mut impl DevicePtrMut<T>,
    stream: &'a CudaStream,
) -> hip::Result<Operand<'a>> {
    if let Some(region) = slice.tracked_mut() {
        return Operand::tracked(region, stream);
    }
    foreign::<T>(slice.len(), slice.device_ptr_mut(stream), stream, true)
}

/// Whether two pieces of memory share a byte. Views of one variable can, and so can what another
/// crate's [`DevicePtr`] gives.
#[inline]
pub(crate) fn overlap(one: Slice<'_, u8>, other: Slice<'_, u8>) -> bool {
    let (a, b) = (one.as_raw().addr(), other.as_raw().addr());
    a.max(b) < (a + one.len()).min(b + other.len())
}

impl Operand<'_> {
    fn of(bytes: Buffer<u8>) -> Self {
        Self {
            bytes,
            foreign: None,
        }
    }

    fn tracked(region: Region<'_>, stream: &CudaStream) -> hip::Result<Self> {
        region.check_stream_and_record(stream)?;
        // SAFETY: the operand keeps the borrow that the region came from.
        Ok(Self::of(unsafe { alias(region.bytes) }))
    }

    /// Its elements.
    #[allow(dead_code, reason = "only the libraries need it")]
    pub(crate) fn get<T: Element>(&self) -> hip::Result<Slice<'_, T>> {
        self.bytes.as_slice().cast()
    }

    /// Its elements, if [`output`] made it.
    #[allow(dead_code, reason = "only the libraries need it")]
    pub(crate) fn get_mut<T: Element>(&mut self) -> hip::Result<SliceMut<'_, T>> {
        self.bytes.as_slice_mut().cast()
    }
}

/// What an implementation says of its memory.
struct Claim {
    address: CUdeviceptr,
    bytes: usize,
    element: ElementType,
    writes: bool,
}

/// Checks what a `DevicePtr` or `DevicePtrMut` of another crate gives. Both are safe to implement,
/// so neither the address, the length nor the type is trusted.
fn foreign<'a, T>(
    len: usize,
    (address, guard): (CUdeviceptr, SyncOnDrop<'a>),
    stream: &CudaStream,
    writes: bool,
) -> hip::Result<Operand<'a>> {
    if size_of::<T>() == 0 {
        return Err(unsupported(
            "the elements of another crate's DevicePtr have no size",
        ));
    }
    let claim = Claim {
        address,
        bytes: len.saturating_mul(size_of::<T>()),
        element: ElementType::of::<T>(),
        writes,
    };
    if len == 0 {
        return Ok(Operand::of(stream.as_hip().zeros(0)?));
    }
    if let SyncOnDrop::Loan(Loan {
        region,
        writes: mutable,
        ..
    }) = &guard
    {
        let beyond = "outside the slice that it forwards to";
        let part = claim.within(region.bytes, beyond)?;
        if writes && !mutable {
            return Err(invalid(
                "a DevicePtrMut forwards to device_ptr, which only reads",
            ));
        }
        region.check_stream_and_record(stream)?;
        let offset = part.as_raw().addr() - region.bytes.as_raw().addr();
        return claim.typed(part, offset, (region.element)(), stream);
    }
    // SAFETY: an operand is only for work on a device, and `typed` checks what is written.
    let (whole, stored) = unsafe { address::find(address) }.ok_or_else(|| {
        claim
            .outside("which is not device memory of numbers that the port gave out")
            .with_hint(
                "return the guard of a slice's device_ptr; \
            for memory from elsewhere, make a slice with upgrade_device_ptr or view_from_hip",
            )
    })?;
    let part = claim.within(whole.as_slice(), "past the end of their allocation")?;
    let offset = part.as_raw().addr() - whole.as_raw().addr();
    // With no borrow, the elements may not have been written yet.
    let stored = if writes {
        stored
    } else {
        ElementType::of::<u8>()
    };
    let mut operand = claim.typed(part, offset, stored, stream)?;
    operand.foreign = Some(guard);
    Ok(operand)
}

impl Claim {
    fn outside(&self, what: &str) -> Error {
        let Self { address, bytes, .. } = self;
        let message = format_args!("a DevicePtr claims {bytes} bytes at {address:#x}, {what}");
        Error::new(ErrorKind::OutOfBounds, message)
    }

    /// Its part of `whole`.
    fn within<'a>(&self, whole: Slice<'a, u8>, beyond: &str) -> hip::Result<Slice<'a, u8>> {
        let offset = (self.address as usize).checked_sub(whole.as_raw().addr());
        offset
            .and_then(|offset| whole.slice(offset..offset.checked_add(self.bytes)?).ok())
            .ok_or_else(|| self.outside(beyond))
    }

    /// The operand for `part`, which is `offset` bytes into elements of the type `stored`, if the
    /// use leaves only valid values on both sides.
    fn typed<'a>(
        &self,
        part: Slice<'_, u8>,
        offset: usize,
        stored: ElementType,
        stream: &CudaStream,
    ) -> hip::Result<Operand<'a>> {
        let is_same = self.element == stored && offset.is_multiple_of(stored.size);
        // An output may be read too, but only by routines on numbers.
        let receiver = if self.writes { stored } else { self.element };
        if is_same || receiver.takes_any_bits() {
            // SAFETY: the caller keeps the borrow that a loan came from, and other memory is from
            // `find`, which gives only elements that stay valid when writes race.
            return Ok(Operand::of(unsafe { alias(part) }));
        }
        if !self.writes && self.element.is::<bool>() {
            return checked_bools(part, stream);
        }
        let message = format_args!(
            "a DevicePtr of {} points {offset} bytes into elements of {}, \
            and not all bytes are known to be a {}",
            self.element.name, stored.name, receiver.name
        );
        Err(invalid(message).with_hint("forward to a view from transmute or transmute_mut"))
    }
}

/// A copy of `bytes` that nothing else can change, if each is a `bool`.
fn checked_bools<'a>(bytes: Slice<'_, u8>, stream: &CudaStream) -> hip::Result<Operand<'a>> {
    let values = stream.as_hip().download(bytes)?;
    if let Some(index) = values.iter().position(|&byte| byte > 1) {
        return Err(invalid(format_args!(
            "element {index} of a DevicePtr of bool is the byte {}, which is no bool",
            values[index]
        )));
    }
    Ok(Operand::of(stream.as_hip().upload(&values)?))
}
