//! One run of hiprtc.

use std::ffi::{CStr, CString, c_char, c_int};

use hiprtc_sys as sys;
use rocm_core::Function;

use super::code::Compiled;
use super::includes::Includes;
use super::{Compiler, c_string};
use crate::runtime::{output, thread};
use crate::{Error, ErrorKind, Result, call};

/// The bytes of stack for the compiler. Only those that it touches take memory.
const STACK: usize = 256 << 20;

type Getter<T> = Function<unsafe extern "C" fn(sys::hiprtcProgram, *mut T) -> sys::hiprtcResult>;

/// Strings as C takes them.
struct Strings {
    pointers: Vec<*const c_char>,
    count: c_int,
    _owners: Vec<CString>,
}

impl Strings {
    fn new<'a>(texts: impl IntoIterator<Item = &'a str>, what: &str) -> Result<Self> {
        let owners = texts.into_iter().map(|text| c_string(text, what));
        let owners = owners.collect::<Result<Vec<_>>>()?;
        let count = c_int::try_from(owners.len());
        Ok(Self {
            pointers: owners.iter().map(|text| text.as_ptr()).collect(),
            count: count
                .map_err(|error| Error::caused_by(ErrorKind::Overflow, error).context(what))?,
            _owners: owners,
        })
    }
}

struct Program(sys::hiprtcProgram);

impl Program {
    /// # Safety
    /// `contents` writes at most as many bytes as `size` says.
    unsafe fn bytes(&self, size: &Getter<usize>, contents: &Getter<c_char>) -> Result<Vec<u8>> {
        // SAFETY: the program is alive, and on success the call has written its one output.
        let size = unsafe { output(|out| call!((size)(self.0, out))) }?;
        let mut bytes = vec![0u8; size];
        if size > 0 {
            // SAFETY: the caller's promise.
            unsafe { call!((contents)(self.0, bytes.as_mut_ptr().cast())) }?;
        }
        Ok(bytes)
    }

    fn log(&self) -> Result<String> {
        // SAFETY: the first function gives the number of bytes that the second writes.
        let log = unsafe { self.bytes(&sys::hiprtcGetProgramLogSize, &sys::hiprtcGetProgramLog) }?;
        let log = String::from_utf8_lossy(&log);
        Ok(log.trim_end_matches(['\0', '\n']).to_owned())
    }

    fn lowered_name(&self, expression: &str) -> Result<String> {
        let text = c_string(expression, "a name expression")?;
        // SAFETY: on success the output is a string that lives as long as the program.
        let symbol = unsafe {
            output(|out| call!(sys::hiprtcGetLoweredName(self.0, text.as_ptr(), out)))
                .map(|symbol| CStr::from_ptr(symbol))
        };
        let symbol = symbol.map_err(|error| error.context(format_args!("naming {expression}")))?;
        Ok(symbol.to_string_lossy().into_owned())
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is ours, and is not used again.
        let _ = unsafe { call!(sys::hiprtcDestroyProgram(&raw mut self.0)) };
    }
}

/// Compiles on a thread of its own, because LLVM recurses along each chain of operations.
pub(super) fn compile(compiler: &Compiler, source: &str, target: &str) -> Result<Compiled> {
    let includes = Includes::get()?;
    thread::with_stack(STACK, || compile_here(compiler, includes, source, target))
        .map_err(|error| includes.explain(error))
}

fn compile_here(
    compiler: &Compiler,
    installed: &Includes,
    source: &str,
    target: &str,
) -> Result<Compiled> {
    let source = c_string(source, "the source")?;
    let file_name = c_string(&compiler.file_name, "the file name")?;
    let own = compiler
        .headers
        .iter()
        .map(|(name, text)| (&**name, &**text));
    let is_free = |(name, _): &(&str, &str)| !own.clone().any(|(taken, _)| taken == *name);
    let files = Vec::from_iter(installed.substitutes().filter(is_free).chain(own.clone()));
    let headers = Strings::new(files.iter().map(|file| file.1), "a header")?;
    let includes = Strings::new(files.iter().map(|file| file.0), "a header's name")?;
    let names = Strings::new(
        compiler.names.iter().map(String::as_str),
        "a name expression",
    )?;
    let mut options = vec![format!("--offload-arch={target}")];
    options.extend(compiler.options.iter().cloned().chain(installed.options()));
    let options = Strings::new(options.iter().map(String::as_str), "an option")?;

    // SAFETY: the strings outlive the program, and both lists have `headers.count` of them.
    let program = Program(unsafe {
        output(|out| {
            call!(sys::hiprtcCreateProgram(
                out,
                source.as_ptr(),
                file_name.as_ptr(),
                headers.count,
                headers.pointers.as_ptr(),
                includes.pointers.as_ptr(),
            ))
        })
    }?);
    for &name in &names.pointers {
        // SAFETY: the program and the string are alive.
        unsafe { call!(sys::hiprtcAddNameExpression(program.0, name)) }?;
    }
    let list = options.pointers.as_ptr();
    // SAFETY: the program is alive, and the list has that many strings.
    let outcome = unsafe { call!(sys::hiprtcCompileProgram(program.0, options.count, list)) };
    let log = program.log()?;
    if let Err(error) = outcome {
        return Err(match log.is_empty() {
            true => error,
            false => Error::new(ErrorKind::Compile, format!("{}\n{log}", error.message())),
        });
    }
    let lowered = |name: &String| Ok((name.clone(), program.lowered_name(name)?));
    Ok(Compiled {
        // SAFETY: the first function gives the number of bytes that the second writes.
        bytes: unsafe { program.bytes(&sys::hiprtcGetCodeSize, &sys::hiprtcGetCode) }?,
        names: compiler.names.iter().map(lowered).collect::<Result<_>>()?,
        log,
    })
}
