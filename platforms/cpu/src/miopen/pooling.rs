//! Pooling.

use std::ffi::{c_int, c_void};

use miopen_sys::{
    miopenHandle_t, miopenIndexType_t, miopenPoolingDescriptor_t, miopenPoolingMode_t,
    miopenPoolingWorkspaceIndexMode_t, miopenTensorDescriptor_t as Desc,
};
use rocm_core::{Export, exports};
use rocm_reference::nn::{Pooling, PoolingMode};

use super::tensor::{Element, Tensor, launch, values};
use super::{ABSENT, BAD, Result, Status, numbers, rely_on, require, unscaled};
use crate::engine::handle;
use crate::entry::{entry, put};

pub(super) fn exports() -> Vec<Export> {
    let own = exports!(miopen_sys:
        miopenSetNdPoolingDescriptor, miopenSetPoolingIndexType, miopenSetPoolingWorkSpaceIndexMode,
        miopenPoolingGetWorkSpaceSizeV2, miopenPoolingForward, miopenPoolingBackward,
    );
    [own, objects()].concat()
}

objects! {
    Settings:
        miopenCreatePoolingDescriptor, miopenDestroyPoolingDescriptor, miopenPoolingDescriptor_t;
}

#[derive(Clone, Default)]
struct Settings {
    pooling: Option<Pooling>,
    window: Vec<usize>,
    padding: Vec<usize>,
    is_max: bool,
    /// Indices of 32 bits, into the image, are the only kind here.
    has_wide_indices: bool,
    has_image_indices: bool,
}

struct Problem {
    pooling: Pooling,
    x: Tensor,
    y: Tensor,
    /// It has no elements if there are none.
    indices: Tensor,
}

impl Problem {
    fn new(
        raw: miopenPoolingDescriptor_t,
        x: &[Desc],
        y: &[Desc],
        is_training: bool,
    ) -> Result<Self> {
        let settings = handle::get::<Settings>(raw)?;
        let pooling = settings.pooling.ok_or(BAD)?;
        let (x, y) = (Tensor::same(x)?.plain()?, Tensor::same(y)?.plain()?);
        require(x.element == y.element && x.shape.len() == settings.window.len() + 2)?;
        let mut axes = x.shape[2..]
            .iter()
            .zip(&settings.window)
            .zip(&settings.padding);
        let fits = axes.all(|((len, &window), &pad)| pad < window && window <= len + 2 * pad);
        let is_right = fits && y.shape == pooling.output_shape(&x.shape);
        rely_on(is_right, "the output's shape must follow from the input's")?;
        let fits_grid = x.shape.len() == 5 || x.shape[0] * x.shape[1] < 1 << 16;
        rely_on(fits_grid, "gfx12 launches at most 65535 planes")?;
        let indices = match is_training && settings.is_max {
            true if settings.has_wide_indices && settings.has_image_indices => &y.shape[..],
            true => return Err(ABSENT),
            false => &[0],
        };
        let indices = Tensor::row_major(Element::U32, indices);
        Ok(Self {
            pooling,
            x,
            y,
            indices,
        })
    }
}

unsafe extern "C" fn miopenSetNdPoolingDescriptor(
    raw: miopenPoolingDescriptor_t,
    mode: miopenPoolingMode_t,
    axes: c_int,
    window: *const c_int,
    padding: *const c_int,
    stride: *const c_int,
) -> Status {
    entry("miopenSetNdPoolingDescriptor", || {
        require(axes == 2 || axes == 3)?;
        let mode = match mode {
            miopenPoolingMode_t::miopenPoolingMax => PoolingMode::Max,
            miopenPoolingMode_t::miopenPoolingAverage => PoolingMode::Average,
            miopenPoolingMode_t::miopenPoolingAverageInclusive => PoolingMode::AverageWithPadding,
            _ => return Err(BAD),
        };
        // SAFETY: the caller passes lists of that length.
        let [window, padding, stride] = unsafe {
            [
                numbers(window, axes, 1)?,
                numbers(padding, axes, 0)?,
                numbers(stride, axes, 1)?,
            ]
        };
        let new = Settings {
            pooling: Some(Pooling::new(mode, &window, &stride, &padding)),
            window,
            padding,
            is_max: mode == PoolingMode::Max,
            ..Settings::default()
        };
        Ok(handle::configure(raw, |old| *old = new)?)
    })
}

extern "C" fn miopenSetPoolingIndexType(
    raw: miopenPoolingDescriptor_t,
    index: miopenIndexType_t,
) -> Status {
    let is_wide = index == miopenIndexType_t::miopenIndexUint32;
    entry("miopenSetPoolingIndexType", || {
        Ok(handle::configure(raw, |it: &mut Settings| {
            it.has_wide_indices = is_wide
        })?)
    })
}

extern "C" fn miopenSetPoolingWorkSpaceIndexMode(
    raw: miopenPoolingDescriptor_t,
    mode: miopenPoolingWorkspaceIndexMode_t,
) -> Status {
    let is_image = mode == miopenPoolingWorkspaceIndexMode_t::miopenPoolingWorkspaceIndexImage;
    entry("miopenSetPoolingWorkSpaceIndexMode", || {
        Ok(handle::configure(raw, |it: &mut Settings| {
            it.has_image_indices = is_image
        })?)
    })
}

unsafe extern "C" fn miopenPoolingGetWorkSpaceSizeV2(
    raw: miopenPoolingDescriptor_t,
    y: Desc,
    out: *mut usize,
) -> Status {
    entry("miopenPoolingGetWorkSpaceSizeV2", || {
        let is_max = handle::get::<Settings>(raw)?.is_max;
        let bytes = usize::from(is_max) * Tensor::get(y)?.len() * Element::U32.size();
        // SAFETY: the caller passes an out-parameter.
        Ok(unsafe { put(out, bytes) }?)
    })
}

unsafe extern "C" fn miopenPoolingForward(
    handle: miopenHandle_t,
    raw: miopenPoolingDescriptor_t,
    alpha: *const c_void,
    x_desc: Desc,
    x: *const c_void,
    beta: *const c_void,
    y_desc: Desc,
    y: *mut c_void,
    is_training: bool,
    indices: *mut c_void,
    bytes: usize,
) -> Status {
    entry("miopenPoolingForward", || {
        // SAFETY: the caller passes two factors.
        unsafe { unscaled(alpha, beta) }?;
        let problem = Problem::new(raw, &[x_desc], &[y_desc], is_training)?;
        let needed = problem.indices.len() * Element::U32.size();
        rely_on(
            bytes >= needed,
            "the workspace is too small for the indices",
        )?;
        let writes = [problem.y.at(y), problem.indices.at(indices)];
        launch(handle, [problem.x.at(x)], writes, move |[x]| {
            let winners = problem.pooling.winners(&x).into_iter();
            [
                values(&problem.pooling.forward(&x)),
                winners.map(|at| at as f64).collect(),
            ]
        })
    })
}

unsafe extern "C" fn miopenPoolingBackward(
    handle: miopenHandle_t,
    raw: miopenPoolingDescriptor_t,
    alpha: *const c_void,
    y_desc: Desc,
    _y: *const c_void,
    dy_desc: Desc,
    dy: *const c_void,
    x_desc: Desc,
    _x: *const c_void,
    beta: *const c_void,
    dx_desc: Desc,
    dx: *mut c_void,
    indices: *mut c_void,
) -> Status {
    entry("miopenPoolingBackward", || {
        // SAFETY: the caller passes two factors.
        unsafe { unscaled(alpha, beta) }?;
        let problem = Problem::new(raw, &[x_desc, dx_desc], &[y_desc, dy_desc], true)?;
        let reads = [problem.y.at(dy), problem.indices.at(indices)];
        launch(handle, reads, [problem.x.at(dx)], move |[dy, indices]| {
            let winners = indices.mapv(|at| at as usize);
            [values(&problem.pooling.backward(
                &winners,
                &dy,
                &problem.x.shape[..],
            ))]
        })
    })
}
