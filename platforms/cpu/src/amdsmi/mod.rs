//! AMD SMI on the host, in the layouts of any version.
//!
//! Memory use is the CPU device's own. Every other reading is a fixed number, chosen by the pose:
//!
//! | pose | offers |
//! | --- | --- |
//! | `gfx9…` | an Instinct's readings: violations, ECC, XGMI, partitions |
//! | others | a Radeon's: a fan, an edge temperature, throttling |
//! | integrated | identity and memory; the rest is all ones or unsupported |
//!
//! The GPUs are listed in the reverse of HIP's order, so that mixing the two up fails.

#![allow(non_snake_case)]

mod events;
mod identity;
mod links;
mod lists;
mod sensors;

use std::ffi::{c_char, c_void};
use std::ptr::{self, without_provenance_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use amdsmi_sys::{
    amdsmi_processor_handle as Handle, amdsmi_processor_type_t, amdsmi_status_t as Status,
    amdsmi_version_t,
};
pub use events::send_event;
pub use lists::{add_bad_pages, add_process};
use rocm_core::{Error, ErrorKind, Export};

use crate::entry::{Failure, put};
use crate::pose::{self, Pose};
use crate::report::{ReportKind, report};

type Result<T = ()> = std::result::Result<T, Status>;
type Version = (u32, u32, u32);

const VARIABLE: &str = "ROCM_RS_CPU_AMDSMI";
const UNSUPPORTED: Status = Status::AMDSMI_STATUS_NOT_SUPPORTED;
const FIRST_SOCKET: usize = 0x5000;
const FIRST_GPU: usize = 0x6000;

static VERSION: OnceLock<Version> = OnceLock::new();
static STARTED: AtomicBool = AtomicBool::new(false);

/// Chooses the version of AMD SMI to pose as, and with it the structs' layouts. Passing a struct to
/// a version that has none, such as 28.0, is reported as misuse. From 29.0 on, the functions that
/// AMD has deprecated are missing.
///
/// Without this call it comes from `ROCM_RS_CPU_AMDSMI`, as in `26.2.1`, or else is 27.1.0.
///
/// # Panics
/// If another version has been chosen or used already.
#[track_caller]
pub fn pose_version(major: u32, minor: u32, patch: u32) {
    let version = (major, minor, patch);
    assert!(
        *VERSION.get_or_init(|| version) == version,
        "`pose_version` must come before the first use of AMD SMI"
    );
}

fn version() -> Version {
    *VERSION.get_or_init(|| from_variable().unwrap_or_default())
}

fn from_variable() -> rocm_core::Result<Version> {
    let text = std::env::var_os(VARIABLE).unwrap_or_else(|| "27.1".into());
    let text = text.to_string_lossy();
    match Vec::from_iter(text.split('.').map(str::parse))[..] {
        [Ok(major), Ok(minor)] => Ok((major, minor, 0)),
        [Ok(major), Ok(minor), Ok(patch)] => Ok((major, minor, patch)),
        _ => Err(Error::new(
            ErrorKind::InvalidArgument,
            format_args!("{VARIABLE} holds {text:?}, which is not a version such as 26.2"),
        )),
    }
}

pub(crate) fn exports() -> rocm_core::Result<Vec<Export>> {
    from_variable()?;
    let own = entries!(amdsmi_sys:
        amdsmi_get_lib_version, amdsmi_init, amdsmi_get_socket_handles,
        amdsmi_get_processor_handles, amdsmi_get_processor_type,
    );
    let parts = [
        events::exports,
        identity::exports,
        links::exports,
        lists::exports,
        sensors::exports,
    ];
    Ok(parts.iter().flat_map(|part| part()).chain(own).collect())
}

code!(Status);

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::InvalidPointer => Self::AMDSMI_STATUS_INVAL,
            Failure::InvalidHandle => Self::AMDSMI_STATUS_NOT_FOUND,
            _ => Self::AMDSMI_STATUS_INTERNAL_EXCEPTION,
        }
    }
}

/// Which readings a GPU has.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Instinct,
    Radeon,
    Integrated,
}

/// A device, by HIP's ordinal.
#[derive(Clone, Copy, PartialEq)]
struct Gpu(usize);

impl Gpu {
    fn of(handle: Handle) -> Result<Self> {
        Self::behind(handle, FIRST_GPU)
    }

    fn behind(handle: *mut c_void, first: usize) -> Result<Self> {
        require_started()?;
        let ordinal = handle.addr().wrapping_sub(first);
        if ordinal >= pose::devices().len() {
            report(
                ReportKind::Misuse,
                format_args!("{handle:?} is no such handle"),
            );
            return Err(Failure::InvalidHandle.into());
        }
        Ok(Self(ordinal))
    }

    fn handle(self) -> Handle {
        without_provenance_mut(FIRST_GPU + self.0)
    }

    fn pose(self) -> &'static Pose {
        &pose::devices()[self.0]
    }

    fn class(self) -> Class {
        match self.pose() {
            pose if pose.integrated => Class::Integrated,
            pose if pose.arch.starts_with("gfx9") => Class::Instinct,
            _ => Class::Radeon,
        }
    }

    /// Fails as unsupported unless it is of `class`.
    fn only(self, class: Class) -> Result {
        (self.class() == class).then_some(()).ok_or(UNSUPPORTED)
    }

    /// The bits of its PCI address.
    fn address(self) -> u64 {
        (self.0 as u64 + 1) << 8
    }
}

fn require_started() -> Result {
    let started = STARTED.load(Ordering::Acquire);
    started.then_some(()).ok_or(Status::AMDSMI_STATUS_NOT_INIT)
}

/// Fails unless the posed version's structs are known.
fn require_layout() -> Result {
    if let (26, 0..=5, _) | (27, 0..=3, _) = version() {
        return Ok(());
    }
    report(
        ReportKind::Misuse,
        "this version's layout of the struct is not known",
    );
    Err(Failure::Internal.into())
}

/// Stores one number about one GPU.
///
/// # Safety
/// `out` is null or valid for a write.
unsafe fn number<T>(gpu: Handle, out: *mut T, make: impl FnOnce(Gpu) -> Result<T>) -> Result {
    // SAFETY: the caller's promise.
    Ok(unsafe { put(out, make(Gpu::of(gpu)?)?) }?)
}

/// The GPU that a C function asks about, and the struct of which it sets some fields.
///
/// # Safety
/// `out` is null or points to an initialised struct.
unsafe fn fields<'a, T>(gpu: Handle, out: *mut T) -> Result<(Gpu, &'a mut T)> {
    let gpu = Gpu::of(gpu)?;
    require_layout()?;
    // SAFETY: the caller's promise.
    Ok((gpu, unsafe { out.as_mut() }.ok_or(Failure::InvalidPointer)?))
}

/// Stores as many of `items` as `count` has room for, and how many that is. With no `out` it stores
/// how many there are.
///
/// # Safety
/// `count` is null or valid, and `out` is null or has room for that many.
unsafe fn put_list<T: Copy>(count: *mut u32, out: *mut T, items: &[T]) -> Result {
    // SAFETY: the caller's promise.
    let count = unsafe { count.as_mut() }.ok_or(Failure::InvalidPointer)?;
    if out.is_null() {
        *count = items.len() as u32;
    } else {
        *count = (*count).min(items.len() as u32);
        // SAFETY: both have that many.
        unsafe { out.copy_from_nonoverlapping(items.as_ptr(), *count as usize) };
    }
    Ok(())
}

fn set_text(field: &mut [c_char; 256], text: &str) {
    let bytes = text.bytes().take(255).chain([0]);
    field
        .iter_mut()
        .zip(bytes)
        .for_each(|(char, byte)| *char = byte as c_char);
}

unsafe fn amdsmi_get_lib_version(out: *mut amdsmi_version_t) -> Result {
    let ((major, minor, release), build) = (version(), ptr::null());
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe {
        put(
            out,
            amdsmi_version_t {
                major,
                minor,
                release,
                build,
            },
        )
    }?)
}

fn amdsmi_init(_flags: u64) -> Result {
    if pose::devices().is_empty() {
        return Err(Status::AMDSMI_STATUS_DRIVER_NOT_LOADED);
    }
    STARTED.store(true, Ordering::Release);
    Ok(())
}

unsafe fn amdsmi_get_socket_handles(count: *mut u32, out: *mut *mut c_void) -> Result {
    require_started()?;
    let sockets = (0..pose::devices().len()).rev();
    let sockets = sockets.map(|ordinal| without_provenance_mut(FIRST_SOCKET + ordinal));
    // SAFETY: the caller passes a capacity and room for it.
    unsafe { put_list(count, out, &Vec::from_iter(sockets)) }
}

unsafe fn amdsmi_get_processor_handles(
    socket: *mut c_void,
    count: *mut u32,
    out: *mut Handle,
) -> Result {
    // SAFETY: the caller passes a capacity and room for it.
    unsafe { put_list(count, out, &[Gpu::behind(socket, FIRST_SOCKET)?.handle()]) }
}

unsafe fn amdsmi_get_processor_type(gpu: Handle, out: *mut amdsmi_processor_type_t) -> Result {
    let kind = |_| Ok(amdsmi_processor_type_t::AMDSMI_PROCESSOR_TYPE_AMD_GPU);
    // SAFETY: the caller passes a place for the result.
    unsafe { number(gpu, out, kind) }
}
