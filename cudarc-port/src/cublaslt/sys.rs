//! cuBLASLt's C types, and its log. hipBLASLt's own log is set by `HIPBLASLT_LOG_LEVEL`.
#![expect(non_snake_case, reason = "the names are CUDA's")]

use std::ffi::{CStr, c_char, c_int};
use std::fs::File;
use std::io::Write;
use std::sync::Mutex;

use super::result::CublasError;
pub use crate::blas_types::{
    cublasComputeType_t, cublasStatus_t, cudaDataType_t, cudaDataType_t as cudaDataType,
};
use crate::lock;
use crate::status::Status;
use crate::status::invalid;

/// The level, and the file in place of standard output.
static LOG: Mutex<(c_int, Option<File>)> = Mutex::new((0, None));

/// Sets what is logged, from 0 to 5: failed products from 1, and all products from 2.
///
/// # Safety
/// There are no requirements. It is `unsafe` only because it is in cudarc.
pub unsafe fn cublasLtLoggerSetLevel(level: c_int) -> cublasStatus_t {
    if !(0..=5).contains(&level) {
        return CublasError::of(invalid(format_args!("there is no log level {level}"))).0;
    }
    lock(&LOG).0 = level;
    cublasStatus_t::CUBLAS_STATUS_SUCCESS
}

/// Sends the log to a new file.
///
/// # Safety
/// `path` is a C string.
pub unsafe fn cublasLtLoggerOpenFile(path: *const c_char) -> cublasStatus_t {
    // SAFETY: the caller's promise.
    let path = unsafe { CStr::from_ptr(path) }.to_string_lossy();
    match File::create(&*path) {
        Ok(file) => lock(&LOG).1 = Some(file),
        Err(error) => {
            return CublasError::of(invalid(format_args!("cannot create {path}: {error}"))).0;
        }
    }
    cublasStatus_t::CUBLAS_STATUS_SUCCESS
}

pub(super) fn log(level: c_int, line: std::fmt::Arguments<'_>) {
    // A log that cannot be written fails no product.
    let _ = match &mut *lock(&LOG) {
        (wanted, _) if *wanted < level => Ok(()),
        (_, Some(file)) => writeln!(file, "{line}"),
        (_, None) => writeln!(std::io::stdout(), "{line}"),
    };
}
