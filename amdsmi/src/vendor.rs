//! Calling AMD SMI, and telling its readings from its ways of saying that there is none.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rocm_core::{Function, Status};

use crate::layout::{Layout, Output};
use crate::sys::{self, amdsmi_status_t as Code};
use crate::{Error, ErrorKind, Result};

/// A buffer for one of AMD SMI's strings.
pub(crate) type Text = [c_char; 256];

/// Calls a -sys function and checks its status. The call itself needs an `unsafe` block.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::vendor::invoke(&$crate::sys::$function, |function| function($($argument),*))
    };
}
pub(crate) use call;

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes one call at a time, since AMD SMI promises no thread safety.
pub(crate) fn invoke<F: Copy>(function: &Function<F>, call: impl FnOnce(F) -> Code) -> Result<()> {
    static TURN: Mutex<()> = Mutex::new(());

    let _call = rocm_core::VendorCall::begin()?;
    let pointer = function.get()?;
    let _turn = lock(&TURN);
    let status = call(pointer);
    status.check(function).map_err(|error| match status {
        Code::AMDSMI_STATUS_NO_PERM => {
            error.with_hint("join the groups `render` and `video`; a few readings need root")
        }
        _ => error,
    })
}

/// Whether `error` is AMD SMI's status `code`.
pub(crate) fn is(error: &Error, code: Code) -> bool {
    (error.vendor_status()).is_some_and(|status| status.code == code.code())
}

/// `None` for a call that failed because the GPU has no such reading.
pub(crate) fn offered<T>(result: Result<T>) -> Result<Option<T>> {
    let absent = [
        Code::AMDSMI_STATUS_NOT_SUPPORTED,
        Code::AMDSMI_STATUS_NOT_YET_IMPLEMENTED,
        Code::AMDSMI_STATUS_SETTING_UNAVAILABLE,
        Code::AMDSMI_STATUS_NO_DATA,
    ];
    match result {
        Err(error) if absent.iter().any(|&code| is(&error, code)) => Ok(None),
        result => result.map(Some),
    }
}

/// `None` for one field of a reading, if this version no longer has its function. AMD has said that
/// it will remove several.
pub(crate) fn unless_removed<T>(field: Result<Option<T>>) -> Result<Option<T>> {
    // A stand-in platform says `Unsupported` of a function that it lacks.
    let is_missing = |kind| matches!(kind, ErrorKind::MissingSymbol | ErrorKind::Unsupported);
    match field {
        Err(error) if is_missing(error.kind()) && !Layout::is_known()? => Ok(None),
        field => field,
    }
}

/// Runs a call that fills in one value, unless that value's layout is unknown.
pub(crate) fn output<T: Output>(call: impl FnOnce(*mut T) -> Result<()>) -> Result<T> {
    /// Some versions' structs are longer than the bindings'.
    #[repr(C)]
    struct Padded<T>(MaybeUninit<T>, [u8; 1024]);

    if T::IS_STRUCT {
        Layout::installed()?;
    }
    let mut buffer = Padded(MaybeUninit::<T>::uninit(), [0; 1024]);
    let out = (&raw mut buffer).cast::<T>();
    // SAFETY: `buffer` starts with a `T`.
    unsafe { out.write_bytes(T::BLANK, 1) };
    call(out)?;
    // SAFETY: every byte is set, and any bytes make an `Output`.
    Ok(unsafe { buffer.0.assume_init() })
}

/// Like [`output`], for a value that the GPU may not offer.
pub(crate) fn read<T: Output>(call: impl FnOnce(*mut T) -> Result<()>) -> Result<Option<T>> {
    offered(output(call))
}

/// Runs a call that is given a capacity and a buffer of that many items, and leaves their number in
/// place of the capacity. The list may grow meanwhile.
pub(crate) fn list<T: Output>(call: impl Fn(*mut u32, *mut T) -> Result<()>) -> Result<Vec<T>> {
    let too_short = [
        Code::AMDSMI_STATUS_OUT_OF_RESOURCES,
        Code::AMDSMI_STATUS_INSUFFICIENT_SIZE,
    ];
    let blank = output::<T>(|_| Ok(()))?;
    let mut capacity = 64u32;
    while capacity <= 1 << 20 {
        let (mut items, mut count) = (vec![blank; capacity as usize], capacity);
        match call(&raw mut count, items.as_mut_ptr()) {
            // A full list may have been cut short.
            Ok(()) if count < capacity => {
                items.truncate(count as usize);
                return Ok(items);
            }
            Err(error) if !too_short.iter().any(|&code| is(&error, code)) => return Err(error),
            _ => capacity = capacity.max(count).saturating_mul(2),
        }
    }
    let message = "AMD SMI asks for a list of over a million entries";
    Err(Error::new(ErrorKind::OutOfMemory, message))
}

/// A count or an identifier, unless it is all ones.
pub(crate) fn number<T: Copy + Into<u64>>(value: T) -> Option<T> {
    (value.into().count_ones() < 8 * size_of::<T>() as u32).then_some(value)
}

/// A sensor's value. Most are 16 bits wide in the firmware, and AMD SMI widens their all-ones
/// marker with zeros.
pub(crate) fn sensor_value(value: impl Into<u64>) -> Option<u32> {
    number(u32::try_from(value.into()).ok()?).filter(|&value| value != 0xFFFF)
}

/// A string, unless it is empty or a placeholder.
pub(crate) fn text(chars: &[c_char]) -> Option<String> {
    let bytes = chars.iter().map(|char| char.to_ne_bytes()[0]);
    let bytes = Vec::from_iter(bytes.take_while(|&byte| byte != 0));
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim();
    let digits = text.trim_start_matches("0x");
    let all_ones = digits.len() >= 8 && digits.chars().all(|digit| "fF".contains(digit));
    let placeholder = ["", "N/A", "UNKNOWN"].map(|word| text.eq_ignore_ascii_case(word));
    (!all_ones && !placeholder.contains(&true)).then(|| text.to_owned())
}

/// AMD SMI's major, minor and patch version. This works with any version, and with no GPU.
///
/// # Errors
/// If AMD SMI cannot be loaded.
#[doc(alias = "amdsmi_get_lib_version")]
pub fn version() -> Result<(u32, u32, u32)> {
    static VERSION: OnceLock<(u32, u32, u32)> = OnceLock::new();

    if let Some(&version) = VERSION.get() {
        return Ok(version);
    }
    crate::platform::current()?;
    // SAFETY: the call fills in one version, and needs no initialisation.
    let raw: sys::amdsmi_version_t = output(|out| unsafe { call!(amdsmi_get_lib_version(out)) })?;
    Ok(*VERSION.get_or_init(|| (raw.major, raw.minor, raw.release)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_ones_is_no_number() {
        assert_eq!((number(0xFFu8), number(0xFFu32)), (None, Some(0xFF)));
        assert_eq!((number(u64::MAX), number(0xFFFFu64)), (None, Some(0xFFFF)));
        for marker in [0xFFFF, 0xFFFF_FFFF, u64::MAX] {
            assert_eq!(sensor_value(marker), None);
        }
        assert_eq!(
            (sensor_value(0u32), sensor_value(255u32)),
            (Some(0), Some(255))
        );
    }

    #[test]
    fn placeholders_are_no_text() {
        let read = |word: &str| text(&Vec::from_iter(word.bytes().map(|byte| byte as c_char)));
        for nothing in [
            "",
            "\0x",
            " ",
            "N/A",
            "unknown",
            "ffffffffffffffff",
            "0xFFFFFFFF",
        ] {
            assert_eq!(read(nothing), None, "{nothing:?}");
        }
        assert_eq!(read("MI300X\n\0junk").as_deref(), Some("MI300X"));
        assert_eq!(read("unterminated").as_deref(), Some("unterminated"));
    }
}
