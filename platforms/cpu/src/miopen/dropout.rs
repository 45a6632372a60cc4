//! Dropout. Its choices come from Philox, so they are not those of real MIOpen's XORWOW.

use std::ffi::{c_ulonglong, c_void};
use std::ptr::with_exposed_provenance;

use miopen_sys::{
    miopenDropoutDescriptor_t, miopenHandle_t, miopenRNGType_t, miopenTensorDescriptor_t as Desc,
};
use ndarray::ArrayD;
use rocm_core::{Export, exports};
use rocm_reference::{nn, random};

use super::tensor::{Element, Operand, Tensor, launch, values};
use super::{ABSENT, BAD, Result, Status, require, stream_of};
use crate::engine::handle;
use crate::entry::{entry, put};

/// The size of a generator's state, and the most threads that have one.
const STATE: usize = 40;
const THREADS: usize = 16384;

pub(super) fn exports() -> Vec<Export> {
    let own = exports!(miopen_sys:
        miopenDropoutGetStatesSize, miopenDropoutGetReserveSpaceSize, miopenSetDropoutDescriptor,
        miopenRestoreDropoutDescriptor, miopenDropoutForward, miopenDropoutBackward,
    );
    [own, objects()].concat()
}

objects! {
    Option<Dropout>:
        miopenCreateDropoutDescriptor, miopenDestroyDropoutDescriptor, miopenDropoutDescriptor_t;
}

#[derive(Clone, Copy)]
struct Dropout {
    rate: f32,
    states: usize,
    bytes: usize,
}

impl Dropout {
    /// The states as words. The first two hold the seed.
    fn states(self) -> Operand {
        Tensor::row_major(Element::U32, &[self.bytes / 4]).at(with_exposed_provenance(self.states))
    }

    /// The descriptor, the operands' tensor, and the mask's.
    fn problem(
        raw: miopenDropoutDescriptor_t,
        tensors: &[Desc],
        bytes: usize,
    ) -> Result<(Self, Tensor, Tensor)> {
        let dropout = handle::get::<Option<Self>>(raw)?.ok_or(BAD)?;
        let tensor = Tensor::same(tensors)?.plain()?;
        let threads = tensor.len().next_multiple_of(256).min(THREADS);
        require(dropout.bytes >= threads * STATE && bytes >= tensor.len())?;
        let mask = Tensor::row_major(Element::U8, &tensor.shape);
        Ok((dropout, tensor, mask))
    }
}

unsafe extern "C" fn miopenDropoutGetStatesSize(handle: miopenHandle_t, out: *mut usize) -> Status {
    entry("miopenDropoutGetStatesSize", || {
        stream_of(handle)?;
        // SAFETY: the caller passes an out-parameter.
        Ok(unsafe { put(out, THREADS * STATE) }?)
    })
}

unsafe extern "C" fn miopenDropoutGetReserveSpaceSize(x: Desc, out: *mut usize) -> Status {
    entry("miopenDropoutGetReserveSpaceSize", || {
        // SAFETY: the caller passes an out-parameter.
        Ok(unsafe { put(out, Tensor::get(x)?.len()) }?)
    })
}

fn set(
    raw: miopenDropoutDescriptor_t,
    rate: f32,
    (states, bytes): (*mut c_void, usize),
    has_own_mask: bool,
) -> Result<Dropout> {
    if has_own_mask {
        return Err(ABSENT);
    }
    require((0.0..1.0).contains(&rate) && bytes >= STATE)?;
    let dropout = Dropout {
        rate,
        states: states.expose_provenance(),
        bytes,
    };
    handle::configure(raw, |old| *old = Some(dropout))?;
    Ok(dropout)
}

extern "C" fn miopenSetDropoutDescriptor(
    raw: miopenDropoutDescriptor_t,
    handle: miopenHandle_t,
    rate: f32,
    states: *mut c_void,
    bytes: usize,
    seed: c_ulonglong,
    has_own_mask: bool,
    _evolves: bool,
    _: miopenRNGType_t,
) -> Status {
    entry("miopenSetDropoutDescriptor", || {
        let states = set(raw, rate, (states, bytes), has_own_mask)?.states();
        launch(handle, [], [states], move |[]| {
            [vec![(seed as u32).into(), (seed >> 32) as f64]]
        })
    })
}

extern "C" fn miopenRestoreDropoutDescriptor(
    raw: miopenDropoutDescriptor_t,
    _: miopenHandle_t,
    rate: f32,
    states: *mut c_void,
    bytes: usize,
    _seed: c_ulonglong,
    has_own_mask: bool,
    _evolves: bool,
    _: miopenRNGType_t,
) -> Status {
    entry("miopenRestoreDropoutDescriptor", || {
        set(raw, rate, (states, bytes), has_own_mask).map(drop)
    })
}

extern "C" fn miopenDropoutForward(
    handle: miopenHandle_t,
    raw: miopenDropoutDescriptor_t,
    noise: Desc,
    x_desc: Desc,
    x: *const c_void,
    y_desc: Desc,
    y: *mut c_void,
    kept: *mut c_void,
    bytes: usize,
) -> Status {
    entry("miopenDropoutForward", || {
        let (dropout, t, mask) = Dropout::problem(raw, &[noise, x_desc, y_desc], bytes)?;
        // As in real MIOpen, the states do not advance.
        launch(
            handle,
            [t.at(x), dropout.states()],
            [t.at(y), mask.at(kept)],
            move |[x, states]| {
                let (seed, mut index) = (states[0] as u64 | (states[1] as u64) << 32, 0);
                let kept = ArrayD::from_shape_simple_fn(x.raw_dim(), || {
                    index += 1;
                    f64::from(random::philox(seed, index))
                        >= f64::from(dropout.rate) * 2f64.powi(32)
                });
                [
                    values(&nn::dropout(dropout.rate, &kept, &x)),
                    kept.into_iter().map(f64::from).collect(),
                ]
            },
        )
    })
}

extern "C" fn miopenDropoutBackward(
    handle: miopenHandle_t,
    raw: miopenDropoutDescriptor_t,
    noise: Desc,
    dy_desc: Desc,
    dy: *const c_void,
    dx_desc: Desc,
    dx: *mut c_void,
    kept: *mut c_void,
    bytes: usize,
) -> Status {
    entry("miopenDropoutBackward", || {
        let (dropout, t, mask) = Dropout::problem(raw, &[noise, dy_desc, dx_desc], bytes)?;
        let reads = [t.at(dy), mask.at(kept), dropout.states()];
        launch(handle, reads, [t.at(dx)], move |[dy, kept, _]| {
            [values(&nn::dropout(
                dropout.rate,
                &kept.mapv(|kept| kept != 0.0),
                &dy,
            ))]
        })
    })
}
