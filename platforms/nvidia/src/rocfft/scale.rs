//! The kernel that multiplies a transform's result by its factor.

use std::ffi::{CString, c_char, c_uint, c_void};
use std::ptr;

use super::{Outcome, failure};
use crate::cuda::driver::{CUresult, DRIVER};
use crate::cuda::functions;

const BLOCK: usize = 256;
/// How many numbers each thread takes, so that enough loads are in flight to fill the bus.
const PER_THREAD: usize = 4;

functions! {
    DRIVER -> CUresult, missing CUresult::NOT_SUPPORTED;
    fn cuModuleLoadData(module: *mut *mut c_void, image: *const c_char);
    fn cuModuleGetFunction(function: *mut *mut c_void, module: *mut c_void, name: *const c_char);
    fn cuModuleUnload(module: *mut c_void);
    fn cuLaunchKernel(
        function: *mut c_void,
        grid_x: c_uint,
        grid_y: c_uint,
        grid_z: c_uint,
        block_x: c_uint,
        block_y: c_uint,
        block_z: c_uint,
        shared_bytes: c_uint,
        stream: *mut c_void,
        arguments: *mut *mut c_void,
        extra: *mut *mut c_void,
    );
}

/// A kernel for one factor and layout.
pub(super) struct Scale {
    module: *mut c_void,
    function: *mut c_void,
    blocks: c_uint,
}

/// The axes of the real numbers, with strides in bytes, merged where one continues another.
fn merged(width: usize, is_complex: bool, mut axes: Vec<(usize, usize)>) -> Vec<(usize, usize)> {
    let parts = 1 + usize::from(is_complex);
    axes.sort_by_key(|&(_, stride)| stride);
    let (mut merged, mut open) = (Vec::new(), (parts, width));
    for (len, stride) in axes {
        let stride = stride * parts * width;
        if len == 1 || stride == open.0 * open.1 {
            open.0 *= len;
        } else {
            merged.push(std::mem::replace(&mut open, (len, stride)));
        }
    }
    merged.push(open);
    merged
}

/// PTX that scales `count` numbers of `width` bytes along `axes`.
fn source(factor: f64, width: usize, axes: &[(usize, usize)], count: usize) -> String {
    let stored = match width {
        2 => "b16",
        4 => "f32",
        _ => "f64",
    };
    let (single, double) = ((factor as f32).to_bits(), factor.to_bits());
    let (mut loads, mut stores) = (String::new(), String::new());
    for turn in 0..PER_THREAD {
        loads += &format!(
            "add.u64 rest, first, {}; setp.lt.u64 live{turn}, rest, {count}; mov.u64 at{turn}, base;\n",
            turn * BLOCK
        );
        for (axis, (len, stride)) in axes.iter().enumerate() {
            loads += &match axis + 1 == axes.len() {
                true => "mov.u64 index, rest;\n".to_owned(),
                false => format!("rem.u64 index, rest, {len}; div.u64 rest, rest, {len};\n"),
            };
            loads += &format!("mad.lo.u64 at{turn}, index, {stride}, at{turn};\n");
        }
        loads += &format!("@live{turn} ld.global.{stored} x{turn}, [at{turn}];\n");
        stores += &match width {
            2 => format!(
                "cvt.f32.f16 y, x{turn}; mul.f32 y, y, 0f{single:08X}; cvt.rn.f16.f32 x{turn}, y;\n"
            ),
            4 => format!("mul.f32 x{turn}, x{turn}, 0f{single:08X};\n"),
            _ => format!("mul.f64 x{turn}, x{turn}, 0d{double:016X};\n"),
        };
        stores += &format!("@live{turn} st.global.{stored} [at{turn}], x{turn};\n");
    }
    let per_block = BLOCK * PER_THREAD;
    format!(
        ".version 7.0
         .target sm_53
         .address_size 64
         .visible .entry scale(.param .u64 data) {{
         .reg .u32 block, lane; .reg .u64 base, first, rest, index, at<{PER_THREAD}>;
         .reg .pred live<{PER_THREAD}>; .reg .{stored} x<{PER_THREAD}>; .reg .f32 y;
         ld.param.u64 base, [data]; cvta.to.global.u64 base, base;
         mov.u32 block, %ctaid.x; mov.u32 lane, %tid.x; cvt.u64.u32 first, lane;
         mad.wide.u32 first, block, {per_block}, first;
         {loads}{stores}ret;
         }}"
    )
}

impl Scale {
    /// `axes` are lengths, and strides in elements.
    pub(super) fn new(
        factor: f64,
        width: usize,
        is_complex: bool,
        axes: Vec<(usize, usize)>,
    ) -> Outcome<Self> {
        let axes = merged(width, is_complex, axes);
        let count: usize = axes.iter().map(|&(len, _)| len).product();
        let blocks = count
            .div_ceil(BLOCK * PER_THREAD)
            .try_into()
            .map_err(failure)?;
        let source = CString::new(source(factor, width, &axes, count)).map_err(failure)?;
        let (mut module, function) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: `module` is writable, and the source ends with a NUL.
        unsafe { cuModuleLoadData(&mut module, source.as_ptr()) }
            .check()
            .map_err(failure)?;
        let mut scale = Self {
            module,
            function,
            blocks,
        };
        // SAFETY: the module is live.
        unsafe { cuModuleGetFunction(&mut scale.function, module, c"scale".as_ptr()) }
            .check()
            .map_err(failure)?;
        Ok(scale)
    }

    /// # Safety
    /// `data` has the layout given to [`Self::new`], and stays valid until the work is done.
    pub(super) unsafe fn launch(&self, mut data: *mut c_void, stream: *mut c_void) -> Outcome {
        let mut arguments = [(&raw mut data).cast()];
        let (arguments, none) = (arguments.as_mut_ptr(), ptr::null_mut());
        let (grid, block) = (self.blocks, BLOCK as c_uint);
        // SAFETY: the caller's promise; the kernel has one parameter, a pointer.
        unsafe {
            cuLaunchKernel(
                self.function,
                grid,
                1,
                1,
                block,
                1,
                1,
                0,
                stream,
                arguments,
                none,
            )
        }
        .check()
        .map_err(failure)
    }
}

impl Drop for Scale {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and a plan is destroyed after its work.
        let _ = unsafe { cuModuleUnload(self.module) };
    }
}
