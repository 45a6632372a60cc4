//! Reductions.

use std::ffi::c_void;

use miopen_sys::{
    miopenDataType_t, miopenHandle_t, miopenIndicesType_t, miopenNanPropagation_t,
    miopenReduceTensorDescriptor_t, miopenReduceTensorIndices_t, miopenReduceTensorOp_t as Op,
    miopenTensorDescriptor_t as Desc,
};
use rocm_core::{Export, exports};
use rocm_reference::nn::Reduction;

use super::tensor::{Operand, Tensor, launch, values};
use super::{ABSENT, BAD, Result, Status, require, stream_of, unscaled};
use crate::engine::handle;
use crate::entry::{entry, put};

/// The least that real MIOpen asks for.
const WORKSPACE: usize = 4096;

pub(super) fn exports() -> Vec<Export> {
    let own = exports!(miopen_sys:
        miopenSetReduceTensorDescriptor, miopenGetReductionWorkspaceSize, miopenReduceTensor,
    );
    [own, objects()].concat()
}

objects! {
    Option<Reduction>:
        miopenCreateReduceTensorDescriptor, miopenDestroyReduceTensorDescriptor,
        miopenReduceTensorDescriptor_t;
}

extern "C" fn miopenSetReduceTensorDescriptor(
    raw: miopenReduceTensorDescriptor_t,
    op: Op,
    working: miopenDataType_t,
    nan: miopenNanPropagation_t,
    indices: miopenReduceTensorIndices_t,
    _: miopenIndicesType_t,
) -> Status {
    entry("miopenSetReduceTensorDescriptor", || {
        let is_offered = working == miopenDataType_t::miopenFloat
            && nan == miopenNanPropagation_t::MIOPEN_PROPAGATE_NAN
            && indices == miopenReduceTensorIndices_t::MIOPEN_REDUCE_TENSOR_NO_INDICES;
        let reduction = match op {
            _ if !is_offered => return Err(ABSENT),
            Op::MIOPEN_REDUCE_TENSOR_ADD => Reduction::Sum,
            Op::MIOPEN_REDUCE_TENSOR_MUL => Reduction::Product,
            Op::MIOPEN_REDUCE_TENSOR_MIN => Reduction::Min,
            Op::MIOPEN_REDUCE_TENSOR_MAX => Reduction::Max,
            Op::MIOPEN_REDUCE_TENSOR_AMAX => Reduction::MaxAbs,
            Op::MIOPEN_REDUCE_TENSOR_AVG => Reduction::Mean,
            Op::MIOPEN_REDUCE_TENSOR_NORM1 => Reduction::Norm1,
            Op::MIOPEN_REDUCE_TENSOR_NORM2 => Reduction::Norm2,
            _ => return Err(BAD),
        };
        Ok(handle::configure(raw, |old| *old = Some(reduction))?)
    })
}

fn problem(
    raw: miopenReduceTensorDescriptor_t,
    x: Desc,
    y: Desc,
) -> Result<(Reduction, [Tensor; 2])> {
    let reduction = handle::get::<Option<Reduction>>(raw)?.ok_or(BAD)?;
    let (x, y) = (Tensor::get(x)?.plain()?, Tensor::get(y)?.plain()?);
    require(x.shape.len() <= 6 && y.is_part_of(&x) && y.shape.contains(&1))?;
    Ok((reduction, [x, y]))
}

unsafe extern "C" fn miopenGetReductionWorkspaceSize(
    handle: miopenHandle_t,
    raw: miopenReduceTensorDescriptor_t,
    x: Desc,
    y: Desc,
    out: *mut usize,
) -> Status {
    entry("miopenGetReductionWorkspaceSize", || {
        stream_of(handle)?;
        problem(raw, x, y)?;
        // SAFETY: the caller passes an out-parameter.
        Ok(unsafe { put(out, WORKSPACE) }?)
    })
}

unsafe extern "C" fn miopenReduceTensor(
    handle: miopenHandle_t,
    raw: miopenReduceTensorDescriptor_t,
    _indices: *mut c_void,
    _indices_bytes: usize,
    workspace: *mut c_void,
    bytes: usize,
    alpha: *const c_void,
    x_desc: Desc,
    x: *const c_void,
    beta: *const c_void,
    y_desc: Desc,
    y: *mut c_void,
) -> Status {
    entry("miopenReduceTensor", || {
        // SAFETY: the caller passes two factors.
        unsafe { unscaled(alpha, beta) }?;
        let (reduction, [from, to]) = problem(raw, x_desc, y_desc)?;
        let writes = [to.at(y), Operand::workspace(workspace, bytes, WORKSPACE)?];
        launch(handle, [from.at(x)], writes, move |[x]| {
            [values(&reduction.forward(&x, &to.shape[..])), Vec::new()]
        })
    })
}
