//! Finding and choosing devices.

mod properties;

use std::ffi::c_int;
use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use hip_sys as sys;
pub use properties::Properties;

use crate::runtime::output;
use crate::{Error, ErrorKind, Result, call};

struct State {
    ordinal: c_int,
    properties: Properties,
    /// By ordinal, the devices whose memory this one's kernels may use.
    peers: Box<[AtomicBool]>,
    /// How many of its streams may still have work.
    open_streams: AtomicUsize,
}

static DEVICES: OnceLock<Box<[State]>> = OnceLock::new();

fn devices() -> Result<&'static [State]> {
    if let Some(devices) = DEVICES.get() {
        return Ok(devices);
    }
    // SAFETY: on success the call has written its one output.
    let count = match unsafe { output(|out| call!(sys::hipGetDeviceCount(out))) } {
        Err(error) if error.kind() == ErrorKind::NoDevice => 0,
        count => count?,
    };
    rocm_core::watch_exit_draining(drain_at_exit);
    let describe = |ordinal| {
        Ok(State {
            ordinal,
            properties: Properties::query(ordinal)?,
            peers: (0..count).map(|_| AtomicBool::new(false)).collect(),
            open_streams: AtomicUsize::new(0),
        })
    };
    let devices = (0..count).map(describe).collect::<Result<_>>()?;
    Ok(DEVICES.get_or_init(|| devices))
}

/// Waits for the devices whose streams a program has not dropped, or has left to other threads.
fn drain_at_exit() -> Option<Box<dyn FnOnce() + Send>> {
    let is_open = |device: &&State| device.open_streams.load(Ordering::Acquire) > 0;
    let open = Vec::from_iter(DEVICES.get()?.iter().filter(is_open));
    open.first()?;
    let (select, wait) = (
        sys::hipSetDevice.get().ok()?,
        sys::hipDeviceSynchronize.get().ok()?,
    );
    Some(Box::new(move || {
        for device in open {
            // SAFETY: they take integers only, and the exit waits for them before HIP's teardown.
            let _ = unsafe { (select(device.ordinal), wait()) };
        }
    }))
}

/// A GPU.
///
/// A call makes its device the thread's current HIP device, and leaves it so.
#[derive(Clone, Copy)]
pub struct Device(&'static State);

impl Device {
    /// How many devices there are, which may be none.
    ///
    /// # Errors
    /// If HIP cannot be loaded.
    #[doc(alias = "hipGetDeviceCount")]
    pub fn count() -> Result<usize> {
        Ok(devices()?.len())
    }

    /// Every device, in HIP's order.
    ///
    /// # Errors
    /// If HIP cannot be loaded or there is no device; the error says why not.
    pub fn all() -> Result<Vec<Self>> {
        match devices()? {
            [] => Err(rocm_core::platform::explain_no_device()),
            devices => Ok(devices.iter().map(Self).collect()),
        }
    }

    /// The device that HIP numbers `ordinal`.
    ///
    /// # Errors
    /// If HIP cannot be loaded or there is no such device.
    pub fn new(ordinal: usize) -> Result<Self> {
        let all = Self::all()?;
        all.get(ordinal).copied().ok_or_else(|| {
            let last = all.len() - 1;
            Error::new(
                ErrorKind::NoDevice,
                format_args!("there is no device {ordinal}: the devices are 0 to {last}"),
            )
        })
    }

    /// The device to use when any will do: a discrete one before an integrated one, then the
    /// one with most compute units, then the first.
    ///
    /// # Errors
    /// If HIP cannot be loaded or there is no device; the error says why not.
    pub fn best() -> Result<Self> {
        let rank = |device: &Self| {
            let properties = device.properties();
            (
                properties.integrated,
                std::cmp::Reverse(properties.compute_units),
            )
        };
        let best = devices()?.iter().map(Self).min_by_key(rank);
        best.ok_or_else(rocm_core::platform::explain_no_device)
    }

    /// HIP's number for this device.
    pub fn ordinal(&self) -> usize {
        self.0.ordinal as usize
    }

    /// HIP's number for this device, as C functions take it.
    pub fn as_raw(&self) -> sys::hipDevice_t {
        self.0.ordinal
    }

    /// What the device is and can do.
    #[doc(alias = "hipGetDeviceProperties")]
    pub fn properties(&self) -> &'static Properties {
        &self.0.properties
    }

    /// Any of HIP's integer device attributes, for what [`Properties`] lacks.
    ///
    /// # Errors
    /// If the runtime does not know the attribute, or its value is not an integer.
    #[doc(alias = "hipDeviceGetAttribute")]
    pub fn attribute(&self, attribute: sys::hipDeviceAttribute_t) -> Result<i32> {
        use sys::hipDeviceAttribute_t as Attribute;
        let pointers = [
            Attribute::hipDeviceAttributeHdpMemFlushCntl,
            Attribute::hipDeviceAttributeHdpRegFlushCntl,
        ];
        if pointers.contains(&attribute) {
            let message = "the HDP flush attributes are pointers, not integers";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        // SAFETY: the output has room for far more than the one `int`, should a later runtime
        // add another attribute that writes a wider value.
        let [value, ..] = unsafe {
            output::<[i32; 64]>(|out| {
                call!(sys::hipDeviceGetAttribute(
                    out.cast(),
                    attribute,
                    self.as_raw()
                ))
            })
        }?;
        Ok(value)
    }

    /// The number of its compute dies (XCCs).
    ///
    /// # Errors
    /// If the device does not say.
    #[doc(alias = "hipDeviceAttributeNumberOfXccs")]
    pub fn xcc_count(&self) -> Result<u32> {
        self.attribute(sys::hipDeviceAttribute_t::hipDeviceAttributeNumberOfXccs)
            .map(i32::cast_unsigned)
    }

    /// The PCI device identifier of its chip.
    ///
    /// # Errors
    /// If the device does not say.
    #[doc(alias = "hipDeviceAttributePciChipId")]
    pub fn pci_chip_id(&self) -> Result<u32> {
        // Later releases put another attribute before this one.
        let attribute = match crate::runtime::runtime_version()? {
            (7, 0, _) => sys::hipDeviceAttribute_t(10019),
            _ => sys::hipDeviceAttribute_t::hipDeviceAttributePciChipId,
        };
        self.attribute(attribute).map(i32::cast_unsigned)
    }

    /// Whether this device's kernels could use `peer`'s memory.
    ///
    /// # Errors
    /// If the device has faulted.
    #[doc(alias = "hipDeviceCanAccessPeer")]
    pub fn can_access_peer(&self, peer: &Self) -> Result<bool> {
        if self == peer {
            return Ok(true);
        }
        // SAFETY: on success the call has written its one output.
        let can = unsafe {
            output(|out| {
                call!(sys::hipDeviceCanAccessPeer(
                    out,
                    self.as_raw(),
                    peer.as_raw()
                ))
            })
        }?;
        Ok(can != 0)
    }

    /// Lets work on this device use `peer`'s buffers, from now on. Copies never need it.
    ///
    /// # Errors
    /// If the hardware has no path between the two.
    #[doc(alias = "hipDeviceEnablePeerAccess")]
    pub fn enable_peer_access(&self, peer: &Self) -> Result<()> {
        if self == peer || self.has_peer(peer) {
            return Ok(());
        }
        if !self.can_access_peer(peer)? {
            let message = format_args!("{self} cannot reach the memory of {peer}");
            return Err(Error::new(ErrorKind::Unsupported, message)
                .with_hint("move the data with Stream::copy"));
        }
        self.make_current()?;
        let enabled = i64::from(sys::hipError_t::hipErrorPeerAccessAlreadyEnabled.0);
        // SAFETY: it takes integers only.
        match unsafe { call!(sys::hipDeviceEnablePeerAccess(peer.as_raw(), 0)) } {
            Err(error)
                if error
                    .vendor_status()
                    .is_none_or(|status| status.code != enabled) =>
            {
                return Err(error);
            }
            _ => self.0.peers[peer.ordinal()].store(true, Ordering::Release),
        }
        Ok(())
    }

    pub(crate) fn open_streams(&self) -> &AtomicUsize {
        &self.0.open_streams
    }

    pub(crate) fn has_peer(&self, peer: &Self) -> bool {
        self.0.peers[peer.ordinal()].load(Ordering::Acquire)
    }

    /// Makes this the calling thread's current HIP device, for C code that relies on that.
    ///
    /// # Errors
    /// If the device has faulted.
    #[doc(alias = "hipSetDevice")]
    #[inline]
    pub fn make_current(&self) -> Result<()> {
        self.replace_current().map(drop)
    }

    #[inline]
    fn replace_current(&self) -> Result<c_int> {
        // SAFETY: on success the call has written its one output.
        let current = unsafe { output(|out| call!(sys::hipGetDevice(out))) }?;
        if current != self.as_raw() {
            // SAFETY: it takes an integer only.
            unsafe { call!(sys::hipSetDevice(self.as_raw())) }?;
        }
        Ok(current)
    }

    /// Runs `work` with this device current, then restores the one that was.
    pub(crate) fn visit<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        let before = self.replace_current()?;
        let result = work();
        if before != self.as_raw() {
            // SAFETY: it takes an integer only.
            unsafe { call!(sys::hipSetDevice(before)) }?;
        }
        result
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl std::hash::Hash for Device {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.ordinal.hash(state);
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Properties { name, arch, .. } = self.properties();
        write!(f, "device {} ({name}, {arch})", self.ordinal())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
