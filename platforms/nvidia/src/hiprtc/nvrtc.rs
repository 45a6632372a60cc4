//! NVRTC's programs.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use crate::cuda::{SharedLibrary, functions};

pub(super) static NVRTC: SharedLibrary =
    SharedLibrary::new("NVRTC", &[(13, "libnvrtc.so.13"), (12, "libnvrtc.so.12")]);

type Handle = *mut c_void;
type Texts = *const *const c_char;

const INTERNAL_ERROR: c_int = 11;

functions! {
    NVRTC -> c_int, missing INTERNAL_ERROR;
    fn nvrtcVersion(major: *mut c_int, minor: *mut c_int);
    fn nvrtcCreateProgram(
        program: *mut Handle, source: *const c_char, name: *const c_char,
        count: c_int, headers: Texts, header_names: Texts,
    );
    fn nvrtcDestroyProgram(program: *mut Handle);
    fn nvrtcAddNameExpression(program: Handle, expression: *const c_char);
    fn nvrtcCompileProgram(program: Handle, count: c_int, options: Texts);
    fn nvrtcGetLoweredName(program: Handle, expression: *const c_char, name: *mut *const c_char);
    fn nvrtcGetProgramLogSize(program: Handle, size: *mut usize);
    fn nvrtcGetProgramLog(program: Handle, log: *mut c_char);
    fn nvrtcGetPTXSize(program: Handle, size: *mut usize);
    fn nvrtcGetPTX(program: Handle, ptx: *mut c_char);
    fn nvrtcGetCUBINSize(program: Handle, size: *mut usize);
    fn nvrtcGetCUBIN(program: Handle, cubin: *mut c_char);
}

/// A function for the size of a result, and one that writes that many bytes.
type Getters = (
    unsafe fn(Handle, *mut usize) -> c_int,
    unsafe fn(Handle, *mut c_char) -> c_int,
);

fn check(status: c_int) -> Result<(), String> {
    match status {
        0 => Ok(()),
        _ => Err(format!("NVRTC returned {status}")),
    }
}

/// The texts came from C strings, so none holds a NUL.
fn c_strings(texts: impl IntoIterator<Item: AsRef<str>>) -> Vec<CString> {
    let convert = |text: &str| CString::new(text).unwrap_or_default();
    texts.into_iter().map(|t| convert(t.as_ref())).collect()
}

fn pointers(texts: &[CString]) -> Vec<*const c_char> {
    texts.iter().map(|text| text.as_ptr()).collect()
}

pub(super) fn version() -> (c_int, c_int) {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: both are writable.
    unsafe { nvrtcVersion(&mut major, &mut minor) };
    (major, minor)
}

/// A program that has compiled.
pub(super) struct Program {
    handle: Handle,
    /// The symbol of each name expression.
    pub(super) symbols: Vec<String>,
}

impl Program {
    /// Compiles `source`, or gives the log. Each header is a name and its contents.
    pub(super) fn compile(
        [source, file_name]: [&str; 2],
        headers: &[(&str, &str)],
        options: &[String],
        names: &[String],
    ) -> Result<Self, String> {
        let main = c_strings([source, file_name]);
        let header_names = c_strings(headers.iter().map(|header| header.0));
        let headers = c_strings(headers.iter().map(|header| header.1));
        let (options, names) = (c_strings(options), c_strings(names));
        let mut handle = ptr::null_mut();
        // SAFETY: every string and list outlives its call and has the length given, and a lowered
        // name lives as long as the program.
        unsafe {
            check(nvrtcCreateProgram(
                &mut handle,
                main[0].as_ptr(),
                main[1].as_ptr(),
                headers.len() as c_int,
                pointers(&headers).as_ptr(),
                pointers(&header_names).as_ptr(),
            ))?;
            let symbols = Vec::new();
            let mut program = Self { handle, symbols };
            for name in &names {
                check(nvrtcAddNameExpression(handle, name.as_ptr()))?;
            }
            let (count, list) = (options.len() as c_int, pointers(&options));
            check(nvrtcCompileProgram(handle, count, list.as_ptr()))
                .map_err(|status| program.log().unwrap_or_default() + &status)?;
            for name in &names {
                let mut symbol = ptr::null();
                check(nvrtcGetLoweredName(handle, name.as_ptr(), &mut symbol))?;
                let symbol = CStr::from_ptr(symbol).to_string_lossy();
                program.symbols.push(symbol.into_owned());
            }
            Ok(program)
        }
    }

    fn bytes(&self, (get_size, get): Getters) -> Result<Vec<u8>, String> {
        let mut size = 0;
        // SAFETY: the program is alive, and the bytes are as many as the second call writes.
        unsafe {
            check(get_size(self.handle, &mut size))?;
            let mut bytes = vec![0u8; size];
            check(get(self.handle, bytes.as_mut_ptr().cast())).map(|()| bytes)
        }
    }

    fn text(&self, getters: Getters) -> Result<String, String> {
        let bytes = self.bytes(getters)?;
        Ok(String::from_utf8_lossy(&bytes).replace('\0', ""))
    }

    pub(super) fn log(&self) -> Result<String, String> {
        self.text((nvrtcGetProgramLogSize, nvrtcGetProgramLog))
    }

    pub(super) fn ptx(&self) -> Result<String, String> {
        self.text((nvrtcGetPTXSize, nvrtcGetPTX))
    }

    pub(super) fn cubin(&self) -> Result<Vec<u8>, String> {
        self.bytes((nvrtcGetCUBINSize, nvrtcGetCUBIN))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is ours, and is not used again.
        unsafe { nvrtcDestroyProgram(&mut self.handle) };
    }
}
