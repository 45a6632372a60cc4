//! hiprtc's C functions. The caller of each keeps the contract of the function of that name.

use std::ffi::{CStr, CString, c_char, c_int};

use hiprtc_sys::{hiprtcProgram, hiprtcResult};
use rocm_core::Export;

use crate::{Backend, Request};

type Result<T = ()> = std::result::Result<T, hiprtcResult>;

const INVALID: hiprtcResult = hiprtcResult::HIPRTC_ERROR_INVALID_INPUT;

/// hiprtc's functions, on the compiler `B`.
pub fn exports<B: Backend>() -> Vec<Export> {
    crate::entries!(hiprtc_sys by B::entry:
        hiprtcVersion = version::<B>,
        hiprtcCreateProgram = create,
        hiprtcDestroyProgram = destroy,
        hiprtcAddNameExpression = add_name,
        hiprtcCompileProgram = compile::<B>,
        hiprtcGetLoweredName = lowered_name,
        hiprtcGetProgramLogSize = size::<LOG>,
        hiprtcGetProgramLog = contents::<LOG>,
        hiprtcGetCodeSize = size::<CODE>,
        hiprtcGetCode = contents::<CODE>,
    )
}

const LOG: usize = 0;
const CODE: usize = 1;

#[derive(Default)]
struct Program {
    request: Request,
    /// The log, which has no terminating NUL, and the code.
    results: [Vec<u8>; 2],
    symbols: Vec<CString>,
}

/// # Safety
/// `handle` is null or a live program that no other thread uses.
unsafe fn program<'a>(handle: hiprtcProgram) -> Result<&'a mut Program> {
    // SAFETY: the caller's promise.
    unsafe { handle.cast::<Program>().as_mut() }.ok_or(hiprtcResult::HIPRTC_ERROR_INVALID_PROGRAM)
}

/// # Safety
/// `text` is null or a C string.
unsafe fn text(text: *const c_char) -> Result<String> {
    // SAFETY: the caller's promise.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    Ok(text.ok_or(INVALID)?.to_string_lossy().into_owned())
}

/// # Safety
/// `list` is null or has `count` C strings.
unsafe fn texts(list: *const *const c_char, count: c_int) -> Result<Vec<String>> {
    let count = usize::try_from(count).or(Err(INVALID))?;
    if count > 0 && list.is_null() {
        return Err(INVALID);
    }
    // SAFETY: the caller's promise.
    (0..count).map(|i| unsafe { text(*list.add(i)) }).collect()
}

/// # Safety
/// `out` is null or writable.
unsafe fn put<T>(out: *mut T, value: T) -> Result {
    // SAFETY: the caller's promise.
    let write = || unsafe { out.write(value) };
    (!out.is_null()).then(write).ok_or(INVALID)
}

unsafe fn version<B: Backend>(major: *mut c_int, minor: *mut c_int) -> Result {
    let identity = B::identity();
    let half = |bits: u64| bits as c_int & c_int::MAX;
    // SAFETY: both are out-parameters.
    unsafe { put(major, half(identity >> 32)).and(put(minor, half(identity))) }
}

unsafe fn create(
    out: *mut hiprtcProgram,
    source: *const c_char,
    name: *const c_char,
    count: c_int,
    headers: *const *const c_char,
    header_names: *const *const c_char,
) -> Result {
    // SAFETY: the caller passes an out-parameter, strings, and two lists of `count` strings.
    unsafe {
        let mut program = Box::<Program>::default();
        let header_names = texts(header_names, count)?.into_iter();
        program.request.headers = header_names.zip(texts(headers, count)?).collect();
        program.request.source = text(source)?;
        program.request.file_name = text(name).unwrap_or_else(|_| "kernel.hip".into());
        put(out, std::ptr::null_mut())?;
        put(out, Box::into_raw(program).cast())
    }
}

unsafe fn destroy(handle: *mut hiprtcProgram) -> Result {
    // SAFETY: the caller passes the address of a program, which `create` boxed, and gives it up.
    unsafe {
        drop(Box::from_raw(program(*handle.as_ref().ok_or(INVALID)?)?));
        Ok(())
    }
}

unsafe fn add_name(handle: hiprtcProgram, expression: *const c_char) -> Result {
    // SAFETY: the caller passes a program and a string.
    unsafe {
        program(handle)?.request.names.push(text(expression)?);
        Ok(())
    }
}

fn set_options(request: &mut Request, options: Vec<String>) {
    (request.target, request.options) = (None, Vec::new());
    let mut options = options.into_iter();
    while let Some(option) = options.next() {
        match option.split_once('=') {
            Some(("--offload-arch" | "--gpu-architecture", target)) => {
                request.target = Some(target.to_owned());
            }
            None if matches!(option.as_str(), "-D" | "-U" | "-I") => {
                let value = options.next().unwrap_or_default();
                request.options.push(option + &value);
            }
            _ => request.options.push(option),
        }
    }
}

unsafe fn compile<B: Backend>(
    handle: hiprtcProgram,
    count: c_int,
    options: *const *const c_char,
) -> Result {
    // SAFETY: the caller passes a program and a list of `count` strings.
    let (program, options) = unsafe { (program(handle)?, texts(options, count)?) };
    set_options(&mut program.request, options);
    match B::compile(&program.request) {
        Ok(output) => {
            program.symbols = output.symbols.into_iter().flat_map(CString::new).collect();
            program.results = [output.log.into(), output.code];
            Ok(())
        }
        Err(log) => {
            program.results = [log.into(), Vec::new()];
            Err(hiprtcResult::HIPRTC_ERROR_COMPILATION)
        }
    }
}

unsafe fn lowered_name(
    handle: hiprtcProgram,
    expression: *const c_char,
    out: *mut *const c_char,
) -> Result {
    // SAFETY: the caller passes a program, a string and an out-parameter.
    unsafe {
        let (program, expression) = (program(handle)?, text(expression)?);
        let mut pairs = program.request.names.iter().zip(&program.symbols);
        let pair = pairs.find(|(name, _)| **name == expression);
        let (_, symbol) = pair.ok_or(hiprtcResult::HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID)?;
        put(out, symbol.as_ptr())
    }
}

unsafe fn size<const WHICH: usize>(handle: hiprtcProgram, out: *mut usize) -> Result {
    // SAFETY: the caller passes a program and an out-parameter.
    unsafe { put(out, program(handle)?.results[WHICH].len()) }
}

unsafe fn contents<const WHICH: usize>(handle: hiprtcProgram, out: *mut c_char) -> Result {
    // SAFETY: the caller passes a program, and a buffer of as many bytes as `size` says.
    unsafe {
        let bytes = &program(handle)?.results[WHICH];
        let copy = || out.copy_from(bytes.as_ptr().cast(), bytes.len());
        (!out.is_null()).then(copy).ok_or(INVALID)
    }
}
