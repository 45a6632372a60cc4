//! Descriptions and plans.

use std::ffi::{c_int, c_void};
use std::ptr;

use rocfft_sys::{
    rocfft_array_type as ArrayType, rocfft_plan, rocfft_plan_description, rocfft_precision,
    rocfft_result_placement, rocfft_status, rocfft_transform_type as TransformType,
};
use rocm_core::Export;

use super::cufft::*;
use super::scale::Scale;
use super::{INVALID, Outcome, create, create_default, destroy, failure, object, put};
use crate::cuda::context;

const UNSUPPORTED: rocfft_status = rocfft_status::UNSUPPORTED;

pub(super) fn exports() -> Vec<Export> {
    let own = entries!(rocfft_sys:
        rocfft_plan_description_create = create_default::<Description, _>,
        rocfft_plan_description_destroy = destroy::<Description, _>,
        rocfft_plan_description_set_data_layout, rocfft_plan_description_set_scale_factor,
        rocfft_plan_create, rocfft_plan_destroy = destroy::<Plan, _>,
        rocfft_plan_get_work_buffer_size,
    );
    let query = rocm_core::exports!(rocfft_sys: rocm_rs_fft_plan_keeps_input);
    [own, query].concat()
}

/// The input's or the output's layout. Empty and zero stand for the default.
#[derive(Clone, Default)]
struct Steps {
    strides: Vec<usize>,
    distance: usize,
}

#[derive(Clone, Default)]
struct Description {
    ends: [Steps; 2],
    /// Whether it has planar data or offsets.
    is_unsupported: bool,
    factor: Option<f64>,
}

/// The input or the output.
struct Array {
    is_real: bool,
    /// Each axis's length and stride, the fastest first.
    axes: Vec<(usize, usize)>,
    distance: usize,
}

impl Array {
    /// `first` is the length of the first axis, and the room that it has by default.
    fn new(steps: &Steps, is_real: bool, lengths: &[usize], first: (usize, usize)) -> Self {
        let (mut axes, mut next) = (Vec::new(), 1usize);
        for (axis, &len) in lengths.iter().enumerate() {
            let (len, room) = if axis == 0 { first } else { (len, len) };
            let stride = steps.strides.get(axis).copied().unwrap_or(next);
            axes.push((len, stride));
            next = stride.saturating_mul(room);
        }
        let distance = if steps.distance == 0 {
            next
        } else {
            steps.distance
        };
        Self {
            is_real,
            axes,
            distance,
        }
    }

    /// cuFFT's embedding and stride, for the axes in `order`, which has the slowest first.
    fn embedding(&self, order: &[usize]) -> Outcome<(Vec<i64>, i64)> {
        let (len, mut stride) = self.axes[order[0]];
        let mut embedding = vec![len as i64];
        for &axis in &order[1..] {
            let (len, inner) = self.axes[axis];
            if inner == 0 || stride % inner != 0 || stride / inner < len {
                return Err(UNSUPPORTED);
            }
            embedding.push((stride / inner) as i64);
            stride = inner;
        }
        Ok((embedding, stride as i64))
    }
}

/// What a `rocfft_plan` points to.
pub(super) struct Plan {
    pub(super) cufft: c_int,
    pub(super) direction: c_int,
    pub(super) is_in_place: bool,
    /// Out of place, cuFFT overwrites the input of complex-to-real transforms alone.
    keeps_input: bool,
    /// The size of a complex number, to which cuFFT wants every operand aligned.
    pub(super) alignment: usize,
    pub(super) work_bytes: usize,
    pub(super) scale: Option<Scale>,
    /// The stream and work area that cuFFT has been given.
    pub(super) bound: [*mut c_void; 2],
}

impl Drop for Plan {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        let _ = unsafe { cufftDestroy(self.cufft) };
    }
}

/// The size of a real number, and the real and complex `cudaDataType`s.
fn data_types(precision: rocfft_precision) -> Outcome<(usize, u32, u32)> {
    match precision {
        rocfft_precision::rocfft_precision_half => Ok((2, 2, 6)),
        rocfft_precision::rocfft_precision_single => Ok((4, 0, 4)),
        rocfft_precision::rocfft_precision_double => Ok((8, 1, 5)),
        _ => Err(INVALID),
    }
}

impl Description {
    fn plan(
        &self,
        is_in_place: bool,
        kind: TransformType,
        precision: rocfft_precision,
        lengths: &[usize],
        batch: usize,
    ) -> Outcome<Plan> {
        let (width, real_type, complex_type) = data_types(precision)?;
        let (real_ends, direction) = match kind {
            TransformType::rocfft_transform_type_complex_forward => ([false, false], -1),
            TransformType::rocfft_transform_type_complex_inverse => ([false, false], 1),
            TransformType::rocfft_transform_type_real_forward => ([true, false], -1),
            TransformType::rocfft_transform_type_real_inverse => ([false, true], 1),
            _ => return Err(INVALID),
        };
        if self.is_unsupported || width == 2 && !lengths.iter().all(|len| len.is_power_of_two()) {
            return Err(UNSUPPORTED);
        }
        let (is_real, half) = (real_ends.contains(&true), lengths[0] / 2 + 1);
        let [input, output] = [0, 1].map(|end| {
            let first = match real_ends[end] {
                true if is_in_place => (lengths[0], 2 * half),
                false if is_real => (half, half),
                _ => (lengths[0], lengths[0]),
            };
            Array::new(&self.ends[end], real_ends[end], lengths, first)
        });
        // Only the axis that a real transform halves has to keep its place.
        let mut order: Vec<usize> = (0..lengths.len()).collect();
        order[usize::from(is_real)..].sort_by_key(|&axis| input.axes[axis].1);
        order.reverse();
        let mut sizes: Vec<i64> = order.iter().map(|&axis| lengths[axis] as i64).collect();
        let (mut from, mut to) = (input.embedding(&order)?, output.embedding(&order)?);
        let data_type = |array: &Array| {
            if array.is_real {
                real_type
            } else {
                complex_type
            }
        };

        context::current_device().map_err(failure)?;
        let mut cufft = 0;
        // SAFETY: `cufft` is writable.
        unsafe { cufftCreate(&mut cufft) }.check()?;
        let mut plan = Plan {
            cufft,
            direction,
            is_in_place,
            keeps_input: !is_in_place && !output.is_real,
            alignment: 2 * width,
            work_bytes: 0,
            scale: None,
            bound: [ptr::null_mut(); 2],
        };
        // SAFETY: the plan is live, and each list has an entry for each dimension.
        unsafe {
            cufftSetAutoAllocation(cufft, 0).check()?;
            cufftXtMakePlanMany(
                cufft,
                sizes.len() as c_int,
                sizes.as_mut_ptr(),
                from.0.as_mut_ptr(),
                from.1,
                input.distance as i64,
                data_type(&input),
                to.0.as_mut_ptr(),
                to.1,
                output.distance as i64,
                data_type(&output),
                batch as i64,
                &mut plan.work_bytes,
                complex_type,
            )
            .check()?;
        }
        if let Some(factor) = self.factor.filter(|&factor| factor != 1.0) {
            let axes = [&output.axes[..], &[(batch, output.distance)]].concat();
            plan.scale = Some(Scale::new(factor, width, !output.is_real, axes)?);
        }
        Ok(plan)
    }
}

/// # Safety
/// `start` is null or points to `count` values.
unsafe fn list<'a>(start: *const usize, count: usize) -> &'a [usize] {
    match start.is_null() {
        true => &[],
        // SAFETY: the caller's promise.
        false => unsafe { std::slice::from_raw_parts(start, count) },
    }
}

unsafe fn rocfft_plan_description_set_data_layout(
    handle: rocfft_plan_description,
    in_type: ArrayType,
    out_type: ArrayType,
    in_offsets: *const usize,
    out_offsets: *const usize,
    in_count: usize,
    in_strides: *const usize,
    in_distance: usize,
    out_count: usize,
    out_strides: *const usize,
    out_distance: usize,
) -> Outcome {
    let planar = [
        ArrayType::rocfft_array_type_complex_planar,
        ArrayType::rocfft_array_type_hermitian_planar,
    ];
    // SAFETY: the caller passes its description, and lists that are null or long enough.
    unsafe {
        let description = object::<Description>(handle)?;
        let offsets = [list(in_offsets, 1), list(out_offsets, 1)].concat();
        description.is_unsupported = planar.contains(&in_type)
            || planar.contains(&out_type)
            || offsets.iter().any(|&offset| offset != 0);
        let ends = [
            (list(in_strides, in_count).to_vec(), in_distance),
            (list(out_strides, out_count).to_vec(), out_distance),
        ];
        description.ends = ends.map(|(strides, distance)| Steps { strides, distance });
        Ok(())
    }
}

unsafe fn rocfft_plan_description_set_scale_factor(
    handle: rocfft_plan_description,
    factor: f64,
) -> Outcome {
    let factor = factor.is_finite().then_some(factor).ok_or(INVALID)?;
    // SAFETY: the caller passes its description.
    unsafe { object::<Description>(handle) }?.factor = Some(factor);
    Ok(())
}

unsafe fn rocfft_plan_create(
    out: *mut rocfft_plan,
    placement: rocfft_result_placement,
    kind: TransformType,
    precision: rocfft_precision,
    rank: usize,
    lengths: *const usize,
    batch: usize,
    description: rocfft_plan_description,
) -> Outcome {
    if !(1..=3).contains(&rank) || lengths.is_null() {
        return Err(rocfft_status::rocfft_status_invalid_dimensions);
    }
    let is_in_place = placement == rocfft_result_placement::rocfft_placement_inplace;
    // SAFETY: the caller passes an out-parameter, `rank` lengths, and its description or null.
    unsafe {
        let description = description.cast::<Description>().as_ref();
        let description = description.cloned().unwrap_or_default();
        create(out, || {
            description.plan(is_in_place, kind, precision, list(lengths, rank), batch)
        })
    }
}

unsafe fn rocfft_plan_get_work_buffer_size(handle: rocfft_plan, out: *mut usize) -> Outcome {
    // SAFETY: the caller passes its plan and an out-parameter.
    unsafe { put(out, object::<Plan>(handle)?.work_bytes) }
}

unsafe extern "C" fn rocm_rs_fft_plan_keeps_input(handle: rocfft_plan) -> bool {
    // SAFETY: the caller passes its plan.
    unsafe { object::<Plan>(handle) }.is_ok_and(|plan| plan.keeps_input)
}
