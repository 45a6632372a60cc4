//! What the build script made.
#![expect(missing_docs, reason = "the constants are generated")]

use std::ffi::c_void;

include!(concat!(env!("OUT_DIR"), "/ptx.rs"));

unsafe extern "C" {
    pub fn scale_and_shift(x: *mut f32, threads: u32, shift: f32, stream: *mut c_void);
    pub fn bytes_summed(x: *mut f32, stream: *mut c_void) -> i32;
    pub fn product_f16(x: *mut f32, stream: *mut c_void);
    pub fn only_ptx(x: *mut f32, stream: *mut c_void) -> i32;
}
