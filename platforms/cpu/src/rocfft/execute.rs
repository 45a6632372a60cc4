//! Running a plan.

use std::ffi::c_void;
use std::ptr::with_exposed_provenance_mut;

use half::f16;
use num_complex::Complex64;
use rocfft_sys::{rocfft_execution_info, rocfft_plan, rocfft_status};
use rocm_core::Export;
use rocm_reference::Scalar;
use rustfft::{FftDirection, FftPlannerScalar};

use super::Result;
use super::plan::{Array, Plan};
use crate::engine::handle::{self, Object};
use crate::engine::{self, Access, Stream, Work, capture};
use crate::entry::{Failure, create_default, destroy};
use crate::report::{ReportKind, report};

pub(super) fn exports() -> Vec<Export> {
    entries!(rocfft_sys:
        rocfft_execution_info_create = create_default::<Info, _, _>,
        rocfft_execution_info_destroy = destroy::<Info, _, _>,
        rocfft_execution_info_set_stream, rocfft_execution_info_set_work_buffer, rocfft_execute,
    )
}

#[derive(Clone, Copy, Default)]
struct Info {
    stream: Stream,
    /// The address and size of the user's work buffer.
    workspace: Option<(usize, usize)>,
}

impl Object for Info {
    const KIND: &'static str = "rocFFT execution info";
}

/// An array at an address.
struct Operand {
    /// The first real part, and the first imaginary part if there is one.
    parts: Vec<*mut u8>,
    /// Each axis's length, and its stride in bytes.
    axes: Vec<(usize, usize)>,
    accesses: Vec<Access>,
}

impl Operand {
    /// # Safety
    /// `buffers` is null or has a pointer for each plane.
    unsafe fn new(array: &Array, width: usize, buffers: *mut *mut c_void) -> Result<Self> {
        if buffers.is_null() {
            return Err(Failure::InvalidPointer.into());
        }
        let is_interleaved = !array.is_real && !array.is_planar;
        let size = width << usize::from(is_interleaved);
        let mut parts: Vec<*mut u8> = (0..=usize::from(array.is_planar))
            // SAFETY: the caller's promise.
            .map(|plane| (unsafe { *buffers.add(plane) }, array.offsets[plane]))
            .map(|(start, offset)| start.cast::<u8>().wrapping_add(offset.saturating_mul(size)))
            .collect();
        let axes: Vec<_> = (array.axes.iter())
            .map(|&(len, stride)| (len, stride.saturating_mul(size)))
            .collect();
        let access = |&start: &*mut u8| {
            let repeat = |access: Access, &(len, stride)| access.repeat(len, stride);
            axes.iter().fold(Access::write(start, size), repeat)
        };
        let accesses = parts.iter().map(access).collect();
        if is_interleaved {
            parts.push(parts[0].wrapping_add(width));
        }
        Ok(Self {
            parts,
            axes,
            accesses,
        })
    }

    /// For each element, its place in a dense array whose rows have `row` elements, and its offset.
    fn places(&self, row: usize) -> Vec<(usize, usize)> {
        let (mut places, mut step) = (vec![(0, 0)], 1);
        for (axis, &(len, stride)) in self.axes.iter().enumerate() {
            let moved = |index: usize| {
                let inner = places.iter();
                inner.map(move |&(place, offset)| (place + index * step, offset + index * stride))
            };
            places = (0..len).flat_map(moved).collect();
            step *= if axis == 0 { row } else { len };
        }
        places
    }

    /// # Safety
    /// An element of `T`s lies at `offset`.
    unsafe fn load<T: Scalar>(&self, offset: usize) -> Complex64 {
        let part = |start: &*mut u8| {
            // SAFETY: the caller's promise.
            let value = unsafe { start.add(offset).cast::<T>().read_unaligned() };
            value.widen().re
        };
        Complex64::new(part(&self.parts[0]), self.parts.get(1).map_or(0.0, part))
    }

    /// # Safety
    /// As for [`Self::load`].
    unsafe fn store<T: Scalar>(&self, offset: usize, value: Complex64) {
        for (start, part) in self.parts.iter().zip([value.re, value.im]) {
            // SAFETY: the caller's promise.
            unsafe {
                start
                    .add(offset)
                    .cast::<T>()
                    .write_unaligned(T::narrow(part))
            };
        }
    }
}

/// Fills in the half of each spectrum that a real signal's symmetry implies.
fn mirror(values: &mut [Complex64], lengths: &[usize]) {
    for spectrum in values.chunks_mut(lengths.iter().product()) {
        for place in (0..spectrum.len()).filter(|place| place % lengths[0] > lengths[0] / 2) {
            let (mut opposite, mut step) = (0, 1);
            for &len in lengths {
                opposite += (len - place / step % len) % len * step;
                step *= len;
            }
            spectrum[place] = spectrum[opposite].conj();
        }
    }
}

fn transform(values: &mut [Complex64], lengths: &[usize], direction: FftDirection) {
    let (mut planner, mut step) = (FftPlannerScalar::new(), 1);
    for &len in lengths {
        let (fft, mut line) = (planner.plan_fft(len, direction), Vec::new());
        for block in values.chunks_mut(step * len) {
            for start in 0..step {
                line.clear();
                line.extend(block[start..].iter().step_by(step));
                fft.process(&mut line);
                for (value, result) in block[start..].iter_mut().step_by(step).zip(&line) {
                    *value = *result;
                }
            }
        }
        step *= len;
    }
}

/// # Safety
/// Both operands are in live memory, and made of `T`s.
unsafe fn compute<T: Scalar>(plan: &Plan, input: &Operand, output: &Operand) {
    let count = plan.lengths.iter().product::<usize>() * plan.batch;
    let mut values = vec![Complex64::ZERO; count];
    let places = input.places(plan.lengths[0]);
    for &(place, offset) in &places {
        // SAFETY: the offset is an element's.
        values[place] = unsafe { input.load::<T>(offset) };
    }
    for (_, offset) in places {
        // SAFETY: the offset is an element's.
        unsafe { input.store::<T>(offset, Complex64::new(f64::NAN, f64::NAN)) };
    }
    if plan.output.is_real {
        mirror(&mut values, &plan.lengths);
    }
    let direction = match plan.is_inverse {
        true => FftDirection::Inverse,
        false => FftDirection::Forward,
    };
    transform(&mut values, &plan.lengths, direction);
    let stray = 1e-12 * values.iter().fold(0.0, |most, z| z.l1_norm().max(most));
    for (place, offset) in output.places(plan.lengths[0]) {
        let mut value = values[place];
        if plan.output.is_real && value.im.abs() > stray {
            // As in rocFFT, what no real signal could give spoils the result.
            value.re += value.im;
        }
        // As in rocFFT, the sums and the factor are rounded before they are multiplied.
        let rounded = |part: f64| T::narrow(part).widen().re;
        let value = Complex64::new(rounded(value.re), rounded(value.im)) * rounded(plan.factor);
        // SAFETY: the offset is an element's.
        unsafe { output.store::<T>(offset, value) };
    }
}

unsafe fn rocfft_execute(
    raw: rocfft_plan,
    inputs: *mut *mut c_void,
    outputs: *mut *mut c_void,
    info: rocfft_execution_info,
) -> Result {
    let plan: Plan = handle::get(raw)?;
    let Info { stream, workspace } = match info.is_null() {
        true => Info::default(),
        false => handle::get(info)?,
    };
    let outputs = if plan.is_in_place { inputs } else { outputs };
    // SAFETY: the caller passes a pointer for each plane.
    let (input, output) = unsafe {
        let input = Operand::new(&plan.input, plan.width, inputs)?;
        (input, Operand::new(&plan.output, plan.width, outputs)?)
    };
    let meets_output = |from: &Access| output.accesses.iter().any(|to| from.overlaps(to));
    if !plan.is_in_place && input.accesses.iter().any(meets_output) {
        report(ReportKind::Misuse, "the input and the output overlap");
        return Err(rocfft_status::rocfft_status_invalid_arg_value);
    }
    let (start, bytes) = match workspace {
        Some((_, bytes)) if bytes < plan.work_bytes() => {
            return Err(rocfft_status::rocfft_status_invalid_work_buffer);
        }
        Some((start, _)) => (start, plan.work_bytes()),
        // rocFFT would allocate one.
        None if plan.work_bytes() > 0 => capture::forbid_on(stream).map(|()| (0, 0))?,
        None => (0, 0),
    };
    let workspace = with_exposed_provenance_mut::<u8>(start);
    let mut accesses = vec![Access::handle(raw), Access::write(workspace, bytes)];
    accesses.extend(input.accesses.iter().chain(&output.accesses).cloned());
    let compute = match plan.width {
        2 => compute::<f16>,
        4 => compute::<f32>,
        _ => compute::<f64>,
    };
    // SAFETY: the work holds plain data and pointers, and touches only what is declared.
    let work = unsafe {
        Work::new(accesses, move || {
            workspace.write_bytes(0xFF, bytes);
            compute(&plan, &input, &output);
        })
    };
    Ok(engine::enqueue(stream, work)?)
}

fn rocfft_execution_info_set_stream(raw: rocfft_execution_info, stream: *mut c_void) -> Result {
    Ok(handle::with(raw, |info: &mut Info| {
        info.stream = stream.into()
    })?)
}

fn rocfft_execution_info_set_work_buffer(
    raw: rocfft_execution_info,
    start: *mut c_void,
    bytes: usize,
) -> Result {
    if start.is_null() {
        return Err(rocfft_status::rocfft_status_invalid_work_buffer);
    }
    let workspace = Some((start.expose_provenance(), bytes));
    Ok(handle::with(raw, |info: &mut Info| {
        info.workspace = workspace
    })?)
}
