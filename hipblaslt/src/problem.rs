//! A product without its addresses: checking it, and putting it in hipBLASLt's terms.

use std::fmt;

use hip::{Error, ErrorKind, Order, Result};
use hipblaslt_sys::hipblasLtEpilogue_t as Epilogue;

use crate::element::{Type, Typed};
use crate::layout::{Columns, Layout};

/// A function that is applied to each element of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "hipblasLtEpilogue_t")]
pub enum Activation {
    /// `x.max(0.0)`, which is 0 for a NaN.
    Relu,
    /// GELU, in its `tanh` approximation.
    Gelu,
    /// `x / (1 + exp(-x))`, also called SiLU.
    Swish,
}

/// Which sums [`bias_gradient`](crate::Matmul::bias_gradient) takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Sums {
    /// The sum of each row of `a`.
    RowsOfA,
    /// The sum of each column of `b`.
    ColumnsOfB,
    /// The sum of each row of a column-major `d`, after [`gelu_gradient`](crate::Matmul::gelu_gradient).
    RowsOfD,
    /// The sum of each column of a row-major `d`, after [`gelu_gradient`](crate::Matmul::gelu_gradient).
    ColumnsOfD,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VectorRole {
    ColumnBias,
    RowBias,
    Gradient(Sums),
}

impl VectorRole {
    /// The axis of a batch of results that has as many elements.
    pub(crate) fn axis(self) -> usize {
        match self {
            Self::RowBias | Self::Gradient(Sums::RowsOfA | Sums::RowsOfD) => 1,
            _ => 2,
        }
    }
}

/// What hipBLASLt's bias pointer stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Vector {
    pub role: VectorRole,
    pub element: Type,
    pub len: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Aux {
    pub layout: Layout,
    pub is_output: bool,
}

/// How `a` and `b` are scaled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scales {
    None,
    Scalar,
    Outer,
    /// One `E8M0` for each 32 elements along `k`.
    Blocks,
}

/// Everything that decides which kernel runs and which bytes it touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Problem {
    pub a: Layout,
    pub b: Layout,
    pub c: Layout,
    pub d: Layout,
    pub activation: Option<Activation>,
    pub vector: Option<Vector>,
    pub aux: Option<Aux>,
    /// Whether two operands were given that share one of hipBLASLt's pointers.
    pub clash: bool,
    pub scales: Scales,
    /// The lengths of the scales of `a`, `b`, `c` and `d`.
    pub scale_lens: [Option<usize>; 4],
    pub amax_len: Option<usize>,
    pub tf32: bool,
}

/// A checked problem in hipBLASLt's terms, where the result is column-major.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lowered {
    /// Whether it computes the transpose, `bᵀ aᵀ`, so that hipBLASLt's A is our `b`.
    pub swapped: bool,
    /// A, B, C and D.
    pub matrices: [Columns; 4],
    pub transposed: [bool; 2],
    pub epilogue: Epilogue,
    pub vector: Option<Type>,
    pub aux: Option<Columns>,
}

fn mismatch(message: impl fmt::Display) -> Error {
    Error::new(ErrorKind::ShapeMismatch, message)
}

fn unsupported(message: impl fmt::Display, hint: &str) -> Error {
    Error::new(ErrorKind::Unsupported, message).with_hint(hint)
}

pub(crate) fn no_terms() -> Error {
    unsupported("it takes sums of nothing", "fill the outputs instead")
}

const EPILOGUES: &str = "a bias goes with any activation, aux_output with Activation::Gelu, sums \
    of d with gelu_gradient, and sums of a or b with nothing else";

impl Problem {
    pub(crate) fn new(a: Layout, b: Layout, d: Layout) -> Self {
        Self {
            a,
            b,
            c: d,
            d,
            activation: None,
            vector: None,
            aux: None,
            clash: false,
            scales: Scales::None,
            scale_lens: [None; 4],
            amax_len: None,
            tf32: false,
        }
    }

    pub(crate) fn set_vector(&mut self, vector: Vector) {
        self.clash |= self
            .vector
            .replace(vector)
            .is_some_and(|old| old.role != vector.role);
    }

    pub(crate) fn set_aux(&mut self, aux: Aux) {
        self.clash |= self
            .aux
            .replace(aux)
            .is_some_and(|old| old.is_output != aux.is_output);
    }

    /// Whether the result has elements, all of which are zero if `beta` is: the sums have no terms,
    /// there is no bias and no other output, and every activation keeps a zero.
    pub(crate) fn is_zero(&self) -> bool {
        let is_plain = self.vector.is_none() && self.aux.is_none() && self.amax_len.is_none();
        self.a.shape[2] == 0 && is_plain && !self.d.shape.contains(&0)
    }

    /// Checks everything, and gives `None` if there is nothing for hipBLASLt to compute.
    pub(crate) fn lower(&self) -> Result<Option<Lowered>> {
        self.check_shapes()?;
        self.check_types()?;
        let role = self.vector.map(|vector| vector.role);
        let reduces = self.amax_len.is_some() || matches!(role, Some(VectorRole::Gradient(_)));
        let is_empty = self.d.shape.contains(&0);
        if is_empty && !reduces || self.is_zero() {
            return self.epilogue(false).map(|_| None);
        }
        if is_empty || self.a.shape[2] == 0 {
            return Err(no_terms());
        }

        let needed = match role {
            Some(VectorRole::ColumnBias | VectorRole::Gradient(Sums::ColumnsOfD)) => {
                Some(Order::RowMajor)
            }
            Some(VectorRole::RowBias | VectorRole::Gradient(Sums::RowsOfD)) => {
                Some(Order::ColumnMajor)
            }
            _ => None,
        };
        // A single row or column has both orders, so its companions decide.
        let like_d = [Some(self.c), Some(self.d), self.aux.map(|aux| aux.layout)];
        let all_fit = |order| {
            like_d
                .iter()
                .flatten()
                .all(|it| it.in_order(order).is_some())
        };
        let free = if all_fit(Order::RowMajor) {
            Order::RowMajor
        } else {
            Order::ColumnMajor
        };
        let (order, d) = self.d.resolve("d", needed.unwrap_or(free))?;
        if needed.is_some_and(|needed| needed != order) {
            return Err(unsupported(
                format_args!("a bias or its gradient must run along the contiguous axis of d"),
                "bias and Sums::ColumnsOfD need a row-major d; row_bias and Sums::RowsOfD a \
                 column-major one",
            ));
        }
        let in_order_of_d = |name, layout: Layout| match layout.resolve(name, order)? {
            (found, columns) if found == order => Ok(columns),
            _ => Err(unsupported(
                format_args!("{name} is not {order:?} as d is"),
                "copy it with to_dense",
            )),
        };
        let c = in_order_of_d("c", self.c)?;
        let aux = self
            .aux
            .map(|aux| in_order_of_d("aux", aux.layout))
            .transpose()?;
        // hipBLASLt takes a stride of zero to mean a dense batch, and would read past the end.
        if aux.is_some_and(|aux| aux.count > 1 && aux.stride < aux.rows * aux.columns) {
            return Err(unsupported(
                "the matrices of aux overlap",
                "copy it with to_dense",
            ));
        }

        // Most kernels, and all for FP8 on some GPUs, want both inputs contiguous along k.
        let mut inputs = [
            self.a.resolve("a", Order::RowMajor)?,
            self.b.resolve("b", Order::ColumnMajor)?,
        ];
        let swapped = order == Order::RowMajor;
        if swapped {
            inputs.reverse();
        }
        Ok(Some(Lowered {
            swapped,
            matrices: [inputs[0].1, inputs[1].1, c, d],
            transposed: inputs.map(|(own, _)| own != order),
            epilogue: self.epilogue(swapped)?,
            vector: self.vector.map(|vector| vector.element),
            aux,
        }))
    }

    fn check_shapes(&self) -> Result<()> {
        let ([count, m, k], n) = (self.a.shape, self.b.shape[2]);
        if self.b.shape != [count, k, n] || self.d.shape != [count, m, n] {
            return Err(mismatch("the shapes do not agree").with_hint(
                "a is m x k, b is k x n and d is m x n, with as many matrices in each",
            ));
        }
        for (name, layout) in [("c", Some(self.c)), ("aux", self.aux.map(|aux| aux.layout))] {
            if let Some(layout) = layout.filter(|layout| layout.shape != self.d.shape) {
                return Err(mismatch(format_args!(
                    "{name} is {layout}, not of the shape of d"
                )));
            }
        }
        let vector = self.vector.map_or(0, |it| self.d.shape[it.role.axis()]);
        let (of_a, of_b) = match self.scales {
            Scales::Outer => (m, n),
            Scales::Blocks => (m * (k / 32), n * (k / 32)),
            _ => (1, 1),
        };
        let lengths = [
            (
                "the bias or its gradient",
                self.vector.map(|vector| vector.len),
                vector,
            ),
            ("the scale of a", self.scale_lens[0], of_a),
            ("the scale of b", self.scale_lens[1], of_b),
            ("the scale of c", self.scale_lens[2], 1),
            ("the output scale", self.scale_lens[3], 1),
            ("amax", self.amax_len, 1),
        ];
        for (name, len, needed) in lengths {
            if let Some(len) = len.filter(|&len| len != needed) {
                return Err(mismatch(format_args!(
                    "{name} has {len} elements, not {needed}"
                )));
            }
        }
        let sums = self
            .vector
            .is_some_and(|it| matches!(it.role, VectorRole::Gradient(_)));
        if count > 1 && (sums || self.scales == Scales::Outer) {
            let message = "a batch takes neither outer scales nor a bias gradient";
            return Err(unsupported(message, "run its matrices one by one"));
        }
        Ok(())
    }

    /// Refuses what hipBLASLt would misread or ignore. It judges the rest itself.
    fn check_types(&self) -> Result<()> {
        let [a, b, d] = [self.a, self.b, self.d].map(|layout| layout.element);
        let is_fp8 = |it: Type| it.is_ocp_fp8() || it.is_fnuz();
        if [a, b, d].iter().any(|it| it.is_integer()) {
            let plain = self.vector.is_none() && self.aux.is_none() && self.amax_len.is_none();
            let activation = matches!(self.activation, None | Some(Activation::Relu));
            if !(a == i8::ELEMENT && b == a && d.is_integer() && plain && activation) {
                let hint = "i8 times i8 gives i32 or i8, with no epilogue but Activation::Relu";
                return Err(unsupported("integers cannot be used that way", hint));
            }
        }
        if self.tf32 && [a, b, d] != [f32::ELEMENT; 3] {
            return Err(unsupported("TF32 is for f32 alone", "leave out allow_tf32"));
        }
        if matches!(self.scales, Scales::Scalar | Scales::Outer) && !is_fp8(a) && !is_fp8(b) {
            return Err(unsupported("scales are for FP8 inputs", "use alpha"));
        }
        if self.scale_lens[2..].iter().any(Option::is_some) && !is_fp8(d) {
            let message = "c_scale and output_scale are for an FP8 result";
            return Err(unsupported(message, "use alpha and beta"));
        }
        Ok(())
    }

    fn epilogue(&self, swapped: bool) -> Result<Epilogue> {
        use Activation::{Gelu, Relu, Swish};
        use VectorRole::{ColumnBias, Gradient, RowBias};

        let (role, aux) = (
            self.vector.map(|it| it.role),
            self.aux.map(|it| it.is_output),
        );
        let none = || unsupported("hipBLASLt has no such epilogue", EPILOGUES);
        Ok(match (self.activation, role, aux) {
            _ if self.clash => return Err(none()),
            (None, None, None) => Epilogue::HIPBLASLT_EPILOGUE_DEFAULT,
            (Some(Relu), None, None) => Epilogue::HIPBLASLT_EPILOGUE_RELU,
            (Some(Gelu), None, None) => Epilogue::HIPBLASLT_EPILOGUE_GELU,
            (Some(Swish), None, None) => Epilogue::HIPBLASLT_EPILOGUE_SWISH_EXT,
            (Some(Gelu), None, Some(true)) => Epilogue::HIPBLASLT_EPILOGUE_GELU_AUX,
            (activation, Some(ColumnBias | RowBias), None) => match activation {
                None => Epilogue::HIPBLASLT_EPILOGUE_BIAS,
                Some(Relu) => Epilogue::HIPBLASLT_EPILOGUE_RELU_BIAS,
                Some(Gelu) => Epilogue::HIPBLASLT_EPILOGUE_GELU_BIAS,
                Some(Swish) => Epilogue::HIPBLASLT_EPILOGUE_SWISH_BIAS_EXT,
            },
            (Some(Gelu), Some(ColumnBias | RowBias), Some(true)) => {
                Epilogue::HIPBLASLT_EPILOGUE_GELU_AUX_BIAS
            }
            (None, None, Some(false)) => Epilogue::HIPBLASLT_EPILOGUE_DGELU,
            (None, Some(Gradient(Sums::RowsOfD | Sums::ColumnsOfD)), Some(false)) => {
                Epilogue::HIPBLASLT_EPILOGUE_DGELU_BGRAD
            }
            (None, Some(Gradient(sums @ (Sums::RowsOfA | Sums::ColumnsOfB))), None) => {
                if (sums == Sums::RowsOfA) == swapped {
                    Epilogue::HIPBLASLT_EPILOGUE_BGRADB
                } else {
                    Epilogue::HIPBLASLT_EPILOGUE_BGRADA
                }
            }
            _ => return Err(none()),
        })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "matmul of {} and {} into {}", self.a, self.b, self.d)?;
        if self.c != self.d {
            write!(f, ", plus {}", self.c)?;
        }
        if let Some(Vector { role, element, len }) = self.vector {
            match role {
                VectorRole::ColumnBias => write!(f, ", a bias")?,
                VectorRole::RowBias => write!(f, ", a row bias")?,
                VectorRole::Gradient(sums) => write!(f, ", Sums::{sums:?}")?,
            }
            write!(f, " of {len} {element}")?;
        }
        if let Some(activation) = self.activation {
            write!(f, ", {activation:?}")?;
        }
        match self.aux {
            Some(Aux {
                layout,
                is_output: true,
            }) => write!(f, ", aux output {layout}")?,
            Some(Aux { layout, .. }) => write!(f, ", GELU's gradient at {layout}")?,
            None => {}
        }
        let kind = if self.scales == Scales::Outer {
            "outer "
        } else {
            ""
        };
        if let [Some(a), Some(b), ..] = self.scale_lens {
            write!(f, ", {a} and {b} {kind}scales")?;
        }
        let singles = [self.scale_lens[2], self.scale_lens[3], self.amax_len];
        for (name, len) in ["c scale", "output scale", "amax"].iter().zip(singles) {
            len.map_or(Ok(()), |len| write!(f, ", {len} {name}"))?;
        }
        f.write_str(if self.tf32 { ", TF32" } else { "" })
    }
}
