//! Descriptions and plans.

use rocfft_sys::{
    rocfft_array_type as ArrayType, rocfft_plan, rocfft_plan_description, rocfft_precision,
    rocfft_result_placement, rocfft_status, rocfft_transform_type as TransformType,
};
use rocm_core::Export;

use super::Result;
use crate::engine::handle::{self, Object};
use crate::engine::{self, capture};
use crate::entry::{create_default, destroy, put, put_with};

pub(super) fn exports() -> Vec<Export> {
    entries!(rocfft_sys:
        rocfft_plan_description_create = create_default::<Description, _, _>,
        rocfft_plan_description_destroy = destroy::<Description, _, _>,
        rocfft_plan_description_set_data_layout, rocfft_plan_description_set_scale_factor,
        rocfft_plan_create, rocfft_plan_destroy, rocfft_plan_get_work_buffer_size,
    )
}

/// What a description says of the input or the output. Empty and zero stand for the default.
#[derive(Clone, Default)]
struct Described {
    array_type: Option<ArrayType>,
    offsets: [usize; 2],
    strides: Vec<usize>,
    distance: usize,
}

#[derive(Clone, Default)]
struct Description {
    ends: [Described; 2],
    factor: Option<f64>,
}

impl Object for Description {
    const KIND: &'static str = "rocFFT plan description";
}

/// The input or the output of a plan.
#[derive(Clone)]
pub(super) struct Array {
    pub is_real: bool,
    pub is_planar: bool,
    pub offsets: [usize; 2],
    /// Each axis's length and stride, the fastest first and the batch last.
    pub axes: Vec<(usize, usize)>,
}

#[derive(Clone)]
pub(super) struct Plan {
    pub lengths: Vec<usize>,
    pub batch: usize,
    pub is_inverse: bool,
    pub is_in_place: bool,
    /// The size of a real number.
    pub width: usize,
    pub factor: f64,
    pub input: Array,
    pub output: Array,
}

impl Object for Plan {
    const KIND: &'static str = "rocFFT plan";
    const PER_DEVICE: bool = true;
}

impl Plan {
    /// The work buffer is only checked and ruined. Like rocFFT, the simplest plans need none.
    pub(super) fn work_bytes(&self) -> usize {
        match self.lengths[..] {
            [len] if len.is_power_of_two() => 0,
            _ => (self.lengths.iter()).fold(2 * self.width, |all, &len| all.saturating_mul(len)),
        }
    }
}

fn is_planar(array_type: ArrayType) -> bool {
    array_type == ArrayType::rocfft_array_type_complex_planar
        || array_type == ArrayType::rocfft_array_type_hermitian_planar
}

impl Described {
    /// # Safety
    /// `offsets` is null or has one for each plane, and `strides` is null or has `count`.
    unsafe fn new(
        array_type: ArrayType,
        offsets: *const usize,
        (count, strides): (usize, *const usize),
        distance: usize,
    ) -> Self {
        let list = |start: *const usize, count| match start.is_null() {
            true => &[][..],
            // SAFETY: the caller's promise.
            false => unsafe { std::slice::from_raw_parts(start, count) },
        };
        let offsets = list(offsets, 1 + usize::from(is_planar(array_type)));
        Self {
            array_type: (array_type != ArrayType::rocfft_array_type_unset).then_some(array_type),
            offsets: [0, 1].map(|plane| offsets.get(plane).copied().unwrap_or(0)),
            strides: list(strides, count).to_vec(),
            distance,
        }
    }

    /// `allowed` starts with the default type. By default rows are `row` elements apart.
    fn resolve(
        &self,
        allowed: &[ArrayType],
        lengths: &[usize],
        row: usize,
        batch: usize,
    ) -> Result<Array> {
        let array_type = self.array_type.unwrap_or(allowed[0]);
        if !allowed.contains(&array_type) {
            return Err(rocfft_status::rocfft_status_invalid_array_type);
        }
        if ![0, lengths.len()].contains(&self.strides.len()) {
            return Err(rocfft_status::rocfft_status_invalid_strides);
        }
        let (mut axes, mut next) = (Vec::new(), 1usize);
        for (axis, &len) in lengths.iter().enumerate() {
            let stride = self.strides.get(axis).copied().unwrap_or(next);
            axes.push((len, stride));
            next = stride.saturating_mul(if axis == 0 { row } else { len });
        }
        axes.push((
            batch,
            if self.distance == 0 {
                next
            } else {
                self.distance
            },
        ));
        Ok(Array {
            is_real: array_type == ArrayType::rocfft_array_type_real,
            is_planar: is_planar(array_type),
            offsets: self.offsets,
            axes,
        })
    }
}

impl Description {
    /// The input and the output.
    fn arrays(
        &self,
        kind: TransformType,
        lengths: &[usize],
        batch: usize,
        is_in_place: bool,
    ) -> Result<[Array; 2]> {
        let real = |signal: &Described, spectrum: &Described| -> Result<[Array; 2]> {
            let hermitian = [
                ArrayType::rocfft_array_type_hermitian_interleaved,
                ArrayType::rocfft_array_type_hermitian_planar,
            ];
            let half = [&[lengths[0] / 2 + 1], &lengths[1..]].concat();
            let row = if is_in_place { 2 * half[0] } else { lengths[0] };
            let signal =
                signal.resolve(&[ArrayType::rocfft_array_type_real], lengths, row, batch)?;
            Ok([signal, spectrum.resolve(&hermitian, &half, half[0], batch)?])
        };
        let complex = |end: &Described| {
            let complex = [
                ArrayType::rocfft_array_type_complex_interleaved,
                ArrayType::rocfft_array_type_complex_planar,
            ];
            end.resolve(&complex, lengths, lengths[0], batch)
        };
        let [input, output] = &self.ends;
        match kind {
            TransformType::rocfft_transform_type_complex_forward
            | TransformType::rocfft_transform_type_complex_inverse => {
                Ok([complex(input)?, complex(output)?])
            }
            TransformType::rocfft_transform_type_real_forward => real(input, output),
            TransformType::rocfft_transform_type_real_inverse => {
                real(output, input).map(|[signal, spectrum]| [spectrum, signal])
            }
            _ => Err(rocfft_status::rocfft_status_invalid_arg_value),
        }
    }
}

unsafe fn rocfft_plan_description_set_data_layout(
    raw: rocfft_plan_description,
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
) -> Result {
    // SAFETY: the caller passes such lists.
    let ends = unsafe {
        [
            Described::new(in_type, in_offsets, (in_count, in_strides), in_distance),
            Described::new(
                out_type,
                out_offsets,
                (out_count, out_strides),
                out_distance,
            ),
        ]
    };
    Ok(handle::with(raw, |all: &mut Description| all.ends = ends)?)
}

fn rocfft_plan_description_set_scale_factor(raw: rocfft_plan_description, factor: f64) -> Result {
    if !factor.is_finite() {
        return Err(rocfft_status::rocfft_status_invalid_arg_value);
    }
    Ok(handle::with(raw, |all: &mut Description| {
        all.factor = Some(factor)
    })?)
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
) -> Result {
    engine::check_fault()?;
    capture::forbid_unless_relaxed()?;
    if !(1..=3).contains(&rank) || lengths.is_null() {
        return Err(rocfft_status::rocfft_status_invalid_dimensions);
    }
    // SAFETY: the caller passes a length for each dimension.
    let lengths = unsafe { std::slice::from_raw_parts(lengths, rank) }.to_vec();
    let width = match precision {
        rocfft_precision::rocfft_precision_half => 2,
        rocfft_precision::rocfft_precision_single => 4,
        rocfft_precision::rocfft_precision_double => 8,
        _ => 0,
    };
    if width == 0 || batch == 0 || lengths.contains(&0) {
        return Err(rocfft_status::rocfft_status_invalid_arg_value);
    }
    let description: Description = match description.is_null() {
        true => Description::default(),
        false => handle::get(description)?,
    };
    let is_in_place = placement == rocfft_result_placement::rocfft_placement_inplace;
    let [input, output] = description.arrays(kind, &lengths, batch, is_in_place)?;
    if is_in_place && input.is_planar != output.is_planar {
        return Err(rocfft_status::rocfft_status_invalid_array_type);
    }
    let plan = Plan {
        is_inverse: output.is_real || kind == TransformType::rocfft_transform_type_complex_inverse,
        factor: description.factor.unwrap_or(1.0),
        lengths,
        batch,
        is_in_place,
        width,
        input,
        output,
    };
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put_with(out, || handle::create(plan)) }?)
}

fn rocfft_plan_destroy(raw: rocfft_plan) -> Result {
    capture::forbid_unless_relaxed()?;
    Ok(handle::destroy::<Plan>(raw)?)
}

unsafe fn rocfft_plan_get_work_buffer_size(raw: rocfft_plan, out: *mut usize) -> Result {
    let bytes = handle::configure(raw, |plan: &mut Plan| plan.work_bytes())?;
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, bytes) }?)
}
