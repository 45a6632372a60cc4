//! The heuristics and the product.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;

use hipblaslt_sys::*;
use ndarray::{Array2, Axis, arr0, array, s};
use rocm_core::Export;
use rocm_reference::matmul::Fused;

use super::descriptor::{Layout, Operation, Preference};
use super::kernels::has_kernel;
use super::matrix::{Kind, Matrix};
use super::{Handle, INVALID, Result, misuse};
use crate::engine::{self, Access, Work, handle};
use crate::entry::put;

/// The workspace of each algorithm that every problem has, best first.
const WORKSPACES: [usize; 3] = [4096, 0, 1 << 16];
const BLOCK: usize = 32;

pub(super) fn exports() -> Vec<Export> {
    entries!(hipblaslt_sys: hipblasLtMatmulAlgoGetHeuristic = heuristic, hipblasLtMatmul = matmul)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Activation {
    None,
    Relu,
    Gelu,
    Swish,
    GeluGradient,
}

/// What the bias pointer stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Vector {
    Bias,
    SumsOfA,
    SumsOfB,
    SumsOfD,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scaling {
    None,
    Scalar,
    Outer,
    Blocks,
}

/// A call's arguments, decoded.
#[derive(Clone, Copy)]
pub(super) struct Problem {
    /// A, B, C and D.
    pub matrices: [Matrix; 4],
    pub transposed: [bool; 2],
    pub is_integer: bool,
    pub tf32: bool,
    pub activation: Activation,
    pub vector: Option<(Vector, Matrix)>,
    pub aux: Option<Matrix>,
    pub scaling: Scaling,
    pub scales: [Option<Matrix>; 4],
    pub amax: Option<Matrix>,
    /// What an algorithm remembers of its problem, apart from the type of the bias.
    fingerprint: [u8; 8],
}

/// An epilogue's activation, what it does with the bias pointer, and whether it has an aux matrix.
fn decode_epilogue(code: u32) -> Result<(Activation, Option<Vector>, bool)> {
    let bias = (code & 4 != 0).then_some(Vector::Bias);
    Ok(match code {
        1 | 4 => (Activation::None, bias, false),
        2 | 6 => (Activation::Relu, bias, false),
        32 | 36 | 160 | 164 => (Activation::Gelu, bias, code >= 160),
        65536 | 65540 => (Activation::Swish, bias, false),
        192 => (Activation::GeluGradient, None, true),
        208 => (Activation::GeluGradient, Some(Vector::SumsOfD), true),
        256 => (Activation::None, Some(Vector::SumsOfA), false),
        512 => (Activation::None, Some(Vector::SumsOfB), false),
        _ => return Err(INVALID),
    })
}

impl Problem {
    fn decode(
        operation: hipblasLtMatmulDesc_t,
        layouts: [hipblasLtMatrixLayout_t; 4],
        addresses: [usize; 4],
    ) -> Result<Self> {
        let it: Operation = handle::get(operation)?;
        let [a, b, c, d] = layouts.map(|layout| handle::get::<Layout>(layout));
        let layouts @ [a, b, c, d] = [a?, b?, c?, d?];
        let shape = |layout: Layout, transposed| match transposed {
            true => (layout.columns, layout.rows),
            false => (layout.rows, layout.columns),
        };
        let ((m, n), k) = (shape(d, false), shape(a, it.transposed[0]).1);
        let shapes = [
            shape(a, it.transposed[0]),
            shape(b, it.transposed[1]),
            shape(c, false),
        ];
        if shapes != [(m, k), (k, n), (m, n)] || layouts.iter().any(|it| it.lead < it.rows) {
            return Err(misuse(
                "the shapes do not agree, which hipBLASLt does not check",
            ));
        }
        let (activation, vector, has_aux) = decode_epilogue(it.epilogue)?;
        let aux = Layout {
            lead: if it.aux_lead > 0 { it.aux_lead } else { m },
            stride: if it.aux_stride > 0 {
                it.aux_stride
            } else {
                it.aux_lead * n
            },
            ..d
        };
        let bad_aux = has_aux && (it.aux == 0 || aux.lead < m || aux.stride < m * n);
        if bad_aux || d.count == 0 || layouts.iter().any(|it| it.count != d.count) {
            return Err(INVALID);
        }
        let (scaling, kind, scale_shapes) = match it.scale_modes {
            [0, 0] if it.scales[..2] == [0, 0] => (Scaling::None, Kind::F32, [(1, 1); 2]),
            [0, 0] => (Scaling::Scalar, Kind::F32, [(1, 1); 2]),
            [3, 3] => (Scaling::Outer, Kind::F32, [(m, 1), (1, n)]),
            [2, 2] => (
                Scaling::Blocks,
                Kind::E8M0,
                [(k / BLOCK, m), (k / BLOCK, n)],
            ),
            _ => return Err(INVALID),
        };
        if scaling == Scaling::Blocks && layouts.iter().any(|it| it.lead != it.rows) {
            return Err(misuse("the MX kernels ignore leading dimensions"));
        }
        let optional = |address, kind, (rows, columns)| {
            (address != 0).then(|| Matrix::dense(address, kind, rows, columns))
        };

        let mut hasher = DefaultHasher::new();
        let present = [
            it.amax,
            it.scales[0],
            it.scales[1],
            it.scales[2],
            it.scales[3],
        ]
        .map(|it| it != 0);
        let settings = Operation {
            bias: 0,
            bias_kind: None,
            aux: 0,
            amax: 0,
            scales: [0; 4],
            ..it
        };
        (settings, present, a, b, d).hash(&mut hasher);
        Ok(Self {
            matrices: std::array::from_fn(|i| Matrix {
                address: addresses[i],
                layout: layouts[i],
            }),
            transposed: it.transposed,
            is_integer: it.compute == hipblasComputeType_t::HIPBLAS_COMPUTE_32I,
            tf32: it.compute == hipblasComputeType_t::HIPBLAS_COMPUTE_32F_FAST_TF32,
            activation,
            vector: vector.map(|role| {
                let len = if role == Vector::SumsOfB { n } else { m };
                (
                    role,
                    Matrix::dense(it.bias, it.bias_kind.unwrap_or(d.kind), len, 1),
                )
            }),
            aux: has_aux.then_some(Matrix {
                address: it.aux,
                layout: aux,
            }),
            scaling,
            scales: std::array::from_fn(|i| match scale_shapes.get(i) {
                Some(&shape) => optional(it.scales[i], kind, shape),
                None => optional(it.scales[i], Kind::F32, (1, 1)),
            }),
            amax: optional(it.amax, Kind::F32, (1, 1)),
            fingerprint: hasher.finish().to_ne_bytes(),
        })
    }

    fn bias_type(&self) -> u8 {
        self.vector.map_or(0, |(_, it)| it.layout.kind as u8)
    }

    /// The MX kernels multiply C by `beta` even if that is zero.
    fn reads_c(&self, beta: f64) -> bool {
        beta != 0.0 || self.scaling == Scaling::Blocks
    }

    fn accesses(&self, beta: f64) -> Vec<Access> {
        let [a, b, c, d] = self.matrices;
        let mut all = vec![a.access(false), b.access(false), d.access(true)];
        all.extend(self.reads_c(beta).then(|| c.access(false)));
        all.extend(
            self.vector
                .map(|(role, it)| it.access(role != Vector::Bias)),
        );
        all.extend(
            self.aux
                .map(|it| it.access(self.activation == Activation::Gelu)),
        );
        all.extend(self.scales.iter().flatten().map(|it| it.access(false)));
        all.extend(self.amax.map(|it| it.access(true)));
        all
    }

    /// Computes one member of the batch, and gives its largest magnitude.
    ///
    /// # Safety
    /// Its [`accesses`](Self::accesses) have been checked.
    unsafe fn compute(&self, member: usize, alpha: f64, beta: f64) -> f64 {
        // SAFETY: the caller's promise.
        let load = |matrix: Matrix, transposed| unsafe { matrix.load(member, transposed) };
        // SAFETY: the caller's promise, and each value below has its matrix's shape.
        let store =
            |matrix: Matrix, values: &Array2<f64>| unsafe { matrix.store(member, values.view()) };
        let scale =
            |operand: usize| self.scales[operand].map_or(array![[1.0]], |it| load(it, false));
        let input = |operand: usize| {
            let mut values = load(self.matrices[operand], false);
            if self.scaling == Scaling::Blocks {
                let scales = scale(operand);
                for ((row, column), value) in values.indexed_iter_mut() {
                    *value *= scales[(row / BLOCK, column)];
                }
            }
            if self.tf32 {
                values.mapv_inplace(|x| f32::from_bits((x as f32).to_bits() & !0x1FFF).into());
            }
            if self.transposed[operand] {
                values.reversed_axes()
            } else {
                values
            }
        };
        let (a, b) = (input(0), input(1));
        // As in hipBLASLt, an alpha of zero leaves no terms.
        let k = if alpha == 0.0 { 0 } else { b.nrows() };
        let mut result =
            Fused::product(a.slice(s![.., ..k]), b.slice(s![..k, ..])).times(&arr0(alpha));
        if self.scaling != Scaling::Blocks {
            result = result.times(&scale(0)).times(&scale(1));
        }
        if self.reads_c(beta) {
            result = result.plus(&(load(self.matrices[2], false) * scale(2) * beta));
        }
        if let Some((Vector::Bias, bias)) = self.vector {
            result = result.plus(&load(bias, false));
        }
        result = match (self.activation, self.aux) {
            (Activation::Relu, _) => result.relu(),
            (Activation::Swish, _) => result.swish(),
            (Activation::Gelu, aux) => {
                aux.inspect(|&aux| store(aux, &result.values().to_owned()));
                result.gelu()
            }
            (Activation::GeluGradient, Some(aux)) => result.gelu_gradient(&load(aux, false)),
            _ => result,
        };
        let values = result.values().to_owned();
        let sums = |of: &Array2<f64>, axis| of.sum_axis(Axis(axis)).insert_axis(Axis(1));
        match self.vector {
            Some((Vector::SumsOfA, out)) => store(out, &sums(&a, 1)),
            Some((Vector::SumsOfB, out)) => store(out, &sums(&b, 0)),
            Some((Vector::SumsOfD, out)) => store(out, &sums(&values, 1)),
            _ => {}
        }
        store(self.matrices[3], &(&values * &scale(3)));
        values.fold(0.0, |largest, x| x.abs().max(largest))
    }
}

unsafe fn heuristic(
    raw: hipblasLtHandle_t,
    operation: hipblasLtMatmulDesc_t,
    a: hipblasLtMatrixLayout_t,
    b: hipblasLtMatrixLayout_t,
    c: hipblasLtMatrixLayout_t,
    d: hipblasLtMatrixLayout_t,
    preference: hipblasLtMatmulPreference_t,
    wanted: c_int,
    results: *mut hipblasLtMatmulHeuristicResult_t,
    found: *mut c_int,
) -> Result {
    handle::get::<Handle>(raw)?;
    let limit = handle::get::<Preference>(preference)?.workspace;
    let problem = Problem::decode(operation, [a, b, c, d], [0; 4])?;
    if wanted < 1 {
        return Err(INVALID);
    }
    let exists = has_kernel(engine::current_pose()?.processor(), &problem);
    let offered = (0u8..)
        .zip(WORKSPACES)
        .filter(|&(_, bytes)| exists && bytes <= limit);
    let mut count = 0;
    for (index, bytes) in offered.take(wanted as usize) {
        let mut result = hipblasLtMatmulHeuristicResult_t {
            workspaceSize: bytes,
            ..Default::default()
        };
        // As in hipBLASLt's cache of searches, the key lacks the type of the bias.
        static FIRST_BIAS: Mutex<BTreeMap<([u8; 8], usize), u8>> = Mutex::new(BTreeMap::new());
        let (mut cache, key) = (crate::lock(&FIRST_BIAS), (problem.fingerprint, limit));
        result.algo.data[0] = index;
        result.algo.data[1] = *cache.entry(key).or_insert(problem.bias_type());
        result.algo.data[8..].copy_from_slice(&problem.fingerprint);
        result.algo.max_workspace_bytes = limit;
        // SAFETY: the caller has room for as many results as it wants.
        unsafe { put(results.wrapping_add(count), result) }?;
        count += 1;
    }
    // SAFETY: the caller passes a place for the count.
    Ok(unsafe { put(found, count as c_int) }?)
}

unsafe fn matmul(
    raw: hipblasLtHandle_t,
    operation: hipblasLtMatmulDesc_t,
    alpha: *const c_void,
    a: *const c_void,
    of_a: hipblasLtMatrixLayout_t,
    b: *const c_void,
    of_b: hipblasLtMatrixLayout_t,
    beta: *const c_void,
    c: *const c_void,
    of_c: hipblasLtMatrixLayout_t,
    d: *mut c_void,
    of_d: hipblasLtMatrixLayout_t,
    algorithm: *const hipblasLtMatmulAlgo_t,
    workspace: *mut c_void,
    workspace_bytes: usize,
    stream: hipStream_t,
) -> Result {
    handle::get::<Handle>(raw)?;
    let operands = [a, b, c, d];
    if operands
        .iter()
        .chain([&alpha, &beta])
        .any(|it| it.is_null())
        || algorithm.is_null()
    {
        return Err(INVALID);
    }
    let addresses = operands.map(|it| it.expose_provenance());
    let problem = Problem::decode(operation, [of_a, of_b, of_c, of_d], addresses)?;
    // SAFETY: it is not null, so the caller passes an algorithm.
    let data = unsafe { algorithm.read() }.data;
    let needed = WORKSPACES
        .get(usize::from(data[0]))
        .filter(|_| data[1] == problem.bias_type() && data[8..] == problem.fingerprint);
    let needed = *needed.ok_or_else(|| misuse("the algorithm is another problem's"))?;
    if workspace_bytes < needed || !workspace.addr().is_multiple_of(16) {
        return Err(misuse(
            "the workspace is too small or not aligned to 16 bytes",
        ));
    }
    if std::ptr::eq(c, d) && problem.matrices[2].layout != problem.matrices[3].layout {
        return Err(misuse("C and D are one matrix with two layouts"));
    }
    // SAFETY: the caller passes host scalars of the descriptor's type.
    let [alpha, beta] = [alpha, beta].map(|scalar| unsafe {
        match problem.is_integer {
            true => f64::from(scalar.cast::<i32>().read()),
            false => f64::from(scalar.cast::<f32>().read()),
        }
    });
    let mut accesses = problem.accesses(beta);
    accesses.extend([Access::write(workspace, needed), Access::scratch(raw)]);
    let run = move || {
        let members = 0..problem.matrices[3].layout.count;
        // SAFETY: the engine has checked the accesses.
        let each = members.map(|member| unsafe { problem.compute(member, alpha, beta) });
        let largest = array![[each.fold(0.0, f64::max)]];
        // SAFETY: as above, and amax is one element.
        problem
            .amax
            .inspect(|amax| unsafe { amax.store(0, largest.view()) });
    };
    // SAFETY: `run` holds only numbers, and touches only `accesses`.
    Ok(engine::enqueue(stream, unsafe {
        Work::new(accesses, run)
    })?)
}
