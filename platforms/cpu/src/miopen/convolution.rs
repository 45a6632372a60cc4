//! Convolutions, with two solvers. Immediate mode prefers the one with a workspace, and Find the
//! other.
//!
//! Three defects of Debian's MIOpen are copied. On gfx1201 it lists for a 3×3 filter only a third
//! solver, which does not compile and ends a search. GEMM stores a filter's gradient after each
//! image, and keeps an input's 16-bit gradient from reaching +∞.

use std::ffi::{c_int, c_void};

use half::{bf16, f16};
use miopen_sys::{
    miopenConvAlgorithm_t, miopenConvSolution_t, miopenConvolutionAttrib_t,
    miopenConvolutionDescriptor_t as Conv, miopenConvolutionMode_t, miopenFindOptions_t,
    miopenHandle_t, miopenProblem_t, miopenProblemDirection_t as Direction, miopenSolution_t,
    miopenTensorArgumentId_t as Argument, miopenTensorDescriptor_t as Desc,
};
use ndarray::Axis;
use rocm_core::Export;
use rocm_reference::nn::Convolution;

use super::tensor::{Element, Operand, Tensor, Values, launch, values};
use super::{ABSENT, BAD, Result, Status, numbers, rely_on, require, stream_of};
use crate::engine::handle::{self, Object};
use crate::engine::{self, capture};
use crate::entry::{create_default, destroy, put, put_with};
use crate::pose;

// The solvers' numbers, by direction.
const GEMM: [u64; 3] = [91, 97, 102];
const DIRECT: [u64; 3] = [85, 86, 87];
const WINOGRAD: u64 = 84;

const FORWARD: u32 = Direction::miopenProblemDirectionForward.0;
const DATA: u32 = Direction::miopenProblemDirectionBackward.0;
const WEIGHTS: u32 = Direction::miopenProblemDirectionBackwardWeights.0;

pub(super) fn exports() -> Vec<Export> {
    entries!(miopen_sys:
        miopenCreateConvolutionDescriptor = create_default::<Settings, _, _>,
        miopenDestroyConvolutionDescriptor = destroy::<Settings, _, _>,
        miopenDestroyProblem = destroy::<Search, _, _>,
        miopenDestroySolution = destroy::<Solution, _, _>,
        miopenInitConvolutionNdDescriptor, miopenSetConvolutionGroupCount,
        miopenSetConvolutionAttribute, miopenCreateConvProblem, miopenSetProblemTensorDescriptor,
        miopenFindSolutions, miopenGetSolutionSolverId, miopenGetSolverIdConvAlgorithm,
        miopenConvolutionForwardGetSolution = list::<FORWARD>,
        miopenConvolutionBackwardDataGetSolution = list::<DATA>,
        miopenConvolutionBackwardWeightsGetSolution = list::<WEIGHTS>,
        miopenConvolutionForwardGetSolutionWorkspaceSize = measure::<FORWARD>,
        miopenConvolutionBackwardDataGetSolutionWorkspaceSize = measure::<DATA>,
        miopenConvolutionBackwardWeightsGetSolutionWorkspaceSize = measure::<WEIGHTS>,
        miopenConvolutionForwardCompileSolution = compile::<FORWARD>,
        miopenConvolutionBackwardDataCompileSolution = compile::<DATA>,
        miopenConvolutionBackwardWeightsCompileSolution = compile::<WEIGHTS>,
        miopenConvolutionForwardImmediate = run::<FORWARD>,
        miopenConvolutionBackwardDataImmediate = run::<DATA>,
        miopenConvolutionBackwardWeightsImmediate = run::<WEIGHTS>,
    )
}

impl Object for Settings {
    const KIND: &'static str = "miopenConvolutionDescriptor_t";
}

#[derive(Clone, Default)]
pub(super) struct Settings {
    padding: Vec<usize>,
    stride: Vec<usize>,
    dilation: Vec<usize>,
    groups: usize,
}

impl Settings {
    /// The convolution of `x` with `w`, and its output.
    pub(super) fn apply(&self, x: &Tensor, w: &Tensor) -> Result<(Convolution, Tensor)> {
        let axes = self.stride.len();
        require([x.shape.len(), w.shape.len()] == [axes + 2; 2] && axes > 0)?;
        require((x.element, x.channels_last) == (w.element, w.channels_last))?;
        let agree =
            x.shape[1] == w.shape[1] * self.groups && w.shape[0].is_multiple_of(self.groups);
        rely_on(agree, "the filter's channels must agree with the input's")?;
        let fits = |axis: usize| {
            self.dilation[axis] * (w.shape[axis + 2] - 1)
                < x.shape[axis + 2] + 2 * self.padding[axis]
        };
        rely_on((0..axes).all(fits), "the filter must fit the padded input")?;
        let convolution = Convolution::new(axes)
            .padding(&self.padding)
            .stride(&self.stride)
            .dilation(&self.dilation)
            .groups(self.groups);
        let shape = convolution.output_shape(&x.shape, &w.shape);
        Ok((convolution, Tensor { shape, ..x.clone() }))
    }

    fn problem(&self, [x, w, y]: [Tensor; 3]) -> Result<Problem> {
        let (convolution, output) = self.apply(&x, &w)?;
        rely_on(
            y == output,
            "the output must follow from the input and the filter",
        )?;
        Ok(Problem {
            convolution,
            x,
            w,
            y,
        })
    }
}

struct Problem {
    convolution: Convolution,
    x: Tensor,
    w: Tensor,
    y: Tensor,
}

impl Problem {
    fn new(
        direction: u32,
        handle: miopenHandle_t,
        conv: Conv,
        [a, b, c]: [Desc; 3],
    ) -> Result<Self> {
        stream_of(handle)?;
        let [x, w, y] = match direction {
            FORWARD => [b, a, c],
            DATA => [c, b, a],
            _ => [b, c, a],
        }
        .map(Tensor::get);
        handle::get::<Settings>(conv)?.problem([x?, w?, y?])
    }

    fn lacks_a_kernel(&self, handle: miopenHandle_t) -> Result<bool> {
        let device = &pose::devices()[stream_of(handle)?.device()?];
        Ok(device.processor() == "gfx1201" && self.w.shape[2..] == [3, 3])
    }

    fn filter_gradient_by_images(&self, dy: &Values, x: &Values) -> Vec<f64> {
        let images = dy
            .axis_chunks_iter(Axis(0), 1)
            .zip(x.axis_chunks_iter(Axis(0), 1));
        images.fold(vec![0.0; self.w.len()], |sums, (dy, x)| {
            let terms = values(&self.convolution.filter_gradient(dy, x, &self.w.shape[..]));
            Vec::from_iter(
                sums.iter()
                    .zip(terms)
                    .map(|(sum, term)| self.w.element.round(sum + term)),
            )
        })
    }

    fn solution(&self, id: u64) -> Result<miopenConvSolution_t> {
        Ok(miopenConvSolution_t {
            time: 1.0,
            workspace_size: usize::from(GEMM.contains(&id)) * self.y.len() * self.y.element.size(),
            solution_id: id,
            algorithm: algorithm(id)?,
        })
    }
}

fn algorithm(id: u64) -> Result<miopenConvAlgorithm_t> {
    match id {
        WINOGRAD => Ok(miopenConvAlgorithm_t::miopenConvolutionAlgoWinograd),
        _ if GEMM.contains(&id) => Ok(miopenConvAlgorithm_t::miopenConvolutionAlgoGEMM),
        _ if DIRECT.contains(&id) => Ok(miopenConvAlgorithm_t::miopenConvolutionAlgoDirect),
        _ => Err(BAD),
    }
}

unsafe fn miopenInitConvolutionNdDescriptor(
    raw: Conv,
    axes: c_int,
    padding: *const c_int,
    stride: *const c_int,
    dilation: *const c_int,
    mode: miopenConvolutionMode_t,
) -> Result {
    if mode != miopenConvolutionMode_t::miopenConvolution {
        return Err(ABSENT);
    }
    require(axes == 2 || axes == 3)?;
    // SAFETY: the caller passes lists of that length.
    let new = unsafe {
        Settings {
            padding: numbers(padding, axes, 0)?,
            stride: numbers(stride, axes, 1)?,
            dilation: numbers(dilation, axes, 1)?,
            groups: 1,
        }
    };
    Ok(handle::configure(raw, |old| *old = new)?)
}

fn miopenSetConvolutionGroupCount(raw: Conv, groups: c_int) -> Result {
    rely_on(groups > 0, "there must be a group")?;
    Ok(handle::configure(raw, |it: &mut Settings| {
        it.groups = groups as usize
    })?)
}

fn miopenSetConvolutionAttribute(
    raw: Conv,
    attribute: miopenConvolutionAttrib_t,
    value: c_int,
) -> Result {
    handle::get::<Settings>(raw)?;
    match attribute {
        miopenConvolutionAttrib_t::MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC => {
            require(value == 0 || value == 1)
        }
        _ => Err(ABSENT),
    }
}

unsafe fn list<const DIRECTION: u32>(
    handle: miopenHandle_t,
    a: Desc,
    b: Desc,
    conv: Conv,
    c: Desc,
    room: usize,
    count: *mut usize,
    solutions: *mut miopenConvSolution_t,
) -> Result {
    let problem = Problem::new(DIRECTION, handle, conv, [a, b, c])?;
    require(room > 0)?;
    let ids = match problem.lacks_a_kernel(handle)? {
        true => vec![WINOGRAD],
        false => vec![GEMM[DIRECTION as usize], DIRECT[DIRECTION as usize]],
    };
    // SAFETY: the caller passes an out-parameter, and that much room.
    unsafe {
        for (index, &id) in ids.iter().enumerate().take(room) {
            put(solutions.wrapping_add(index), problem.solution(id)?)?;
        }
        Ok(put(count, room.min(ids.len()))?)
    }
}

unsafe fn measure<const DIRECTION: u32>(
    handle: miopenHandle_t,
    a: Desc,
    b: Desc,
    conv: Conv,
    c: Desc,
    id: u64,
    out: *mut usize,
) -> Result {
    let solution = Problem::new(DIRECTION, handle, conv, [a, b, c])?.solution(id)?;
    // SAFETY: the caller passes an out-parameter.
    Ok(unsafe { put(out, solution.workspace_size) }?)
}

fn compile<const DIRECTION: u32>(
    handle: miopenHandle_t,
    a: Desc,
    b: Desc,
    conv: Conv,
    c: Desc,
    id: u64,
) -> Result {
    Problem::new(DIRECTION, handle, conv, [a, b, c])?.solution(id)?;
    (id != WINOGRAD)
        .then_some(())
        .ok_or(Status::miopenStatusUnknownError)
}

fn run<const DIRECTION: u32>(
    handle: miopenHandle_t,
    a_desc: Desc,
    a: *const c_void,
    b_desc: Desc,
    b: *const c_void,
    conv: Conv,
    c_desc: Desc,
    c: *mut c_void,
    workspace: *mut c_void,
    bytes: usize,
    id: u64,
) -> Result {
    let it = Problem::new(DIRECTION, handle, conv, [a_desc, b_desc, c_desc])?;
    let workspace = Operand::workspace(workspace, bytes, it.solution(id)?.workspace_size)?;
    let reads = [Tensor::get(a_desc)?.at(a), Tensor::get(b_desc)?.at(b)];
    launch(
        handle,
        reads,
        [Tensor::get(c_desc)?.at(c), workspace],
        move |[a, b]| {
            let result = match DIRECTION {
                FORWARD => it.convolution.forward(&b, &a),
                DATA => it.convolution.input_gradient(&a, &b, &it.x.shape[..]),
                _ if GEMM.contains(&id) => {
                    return [it.filter_gradient_by_images(&a, &b), Vec::new()];
                }
                _ => it.convolution.filter_gradient(&a, &b, &it.w.shape[..]),
            };
            let most = match it.x.element {
                _ if id != GEMM[DATA as usize] => f64::INFINITY,
                Element::F16 => f16::MAX.into(),
                Element::Bf16 => bf16::MAX.into(),
                _ => f64::INFINITY,
            };
            let capped = |value: f64| value.clamp(f64::NEG_INFINITY, most);
            [
                values(&result).into_iter().map(capped).collect(),
                Vec::new(),
            ]
        },
    )
}

/// A problem for Find, with its input, filter and output so far, and its direction.
#[derive(Clone)]
struct Search(Settings, [Tensor; 3], usize);

impl Object for Search {
    const KIND: &'static str = "miopenProblem_t";
}

#[derive(Clone)]
struct Solution(u64);

impl Object for Solution {
    const KIND: &'static str = "miopenSolution_t";
}

unsafe fn miopenCreateConvProblem(
    out: *mut miopenProblem_t,
    conv: Conv,
    direction: Direction,
) -> Result {
    require([FORWARD, DATA, WEIGHTS].contains(&direction.0))?;
    let search = Search(handle::get(conv)?, Default::default(), direction.0 as usize);
    // SAFETY: the caller passes an out-parameter.
    Ok(unsafe { put_with(out, || handle::create(search)) }?)
}

fn miopenSetProblemTensorDescriptor(raw: miopenProblem_t, name: Argument, tensor: Desc) -> Result {
    let index = match name {
        Argument::miopenTensorConvolutionX => 0,
        Argument::miopenTensorConvolutionW => 1,
        Argument::miopenTensorConvolutionY => 2,
        _ => return Err(BAD),
    };
    let tensor = Tensor::get(tensor)?;
    Ok(handle::configure(raw, |it: &mut Search| {
        it.1[index] = tensor
    })?)
}

unsafe fn miopenFindSolutions(
    handle: miopenHandle_t,
    raw: miopenProblem_t,
    options: miopenFindOptions_t,
    solutions: *mut miopenSolution_t,
    count: *mut usize,
    room: usize,
) -> Result {
    if !options.is_null() {
        return Err(ABSENT);
    }
    let Search(settings, tensors, direction) = handle::get(raw)?;
    if settings.problem(tensors)?.lacks_a_kernel(handle)? {
        return Err(Status::miopenStatusUnknownError);
    }
    // The real one frees the tensors that it made, and so waits for the whole device.
    capture::forbid_unless_relaxed()?;
    engine::synchronize_device(stream_of(handle)?.device()?)?;
    // SAFETY: the caller passes an out-parameter, and that much room.
    unsafe {
        put(count, room.min(2))?;
        for (index, id) in [DIRECT[direction], GEMM[direction]]
            .into_iter()
            .enumerate()
            .take(room)
        {
            put_with(solutions.wrapping_add(index), || {
                handle::create(Solution(id))
            })?;
        }
    }
    Ok(())
}

unsafe fn miopenGetSolutionSolverId(raw: miopenSolution_t, out: *mut u64) -> Result {
    // SAFETY: the caller passes an out-parameter.
    Ok(unsafe { put(out, handle::get::<Solution>(raw)?.0) }?)
}

unsafe fn miopenGetSolverIdConvAlgorithm(id: u64, out: *mut miopenConvAlgorithm_t) -> Result {
    // SAFETY: the caller passes an out-parameter.
    Ok(unsafe { put(out, algorithm(id)?) }?)
}
