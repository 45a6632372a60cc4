//! The safe layer. A launch is `unsafe` in cudarc, and so here, but it checks every size.

use std::any::type_name;

use half::{bf16, f16};

pub use super::descriptor::{
    ConvDescriptor, Cudnn, CudnnDataType, FilterDescriptor, TensorDescriptor,
};
use super::direct;
use super::problem::{Job, Pass, Problem};
pub use super::result::CudnnError;
use super::sys::cudnnDataType_t::{
    CUDNN_DATA_BFLOAT16, CUDNN_DATA_DOUBLE, CUDNN_DATA_FLOAT, CUDNN_DATA_HALF,
};
use super::sys::{
    cudnnConvolutionBwdDataAlgo_t, cudnnConvolutionBwdFilterAlgo_t, cudnnConvolutionFwdAlgo_t,
    cudnnDataType_t,
};
use crate::driver::{DevicePtr, DevicePtrMut, Operand, input, output};
use crate::status::{WithStatus, invalid, unsupported};

pub(super) type Result<T = ()> = std::result::Result<T, CudnnError>;

fn check_types<X: CudnnDataType, C: CudnnDataType, Y: CudnnDataType>() -> hip::Result<()> {
    match (X::DATA_TYPE, C::DATA_TYPE) {
        (CUDNN_DATA_HALF | CUDNN_DATA_BFLOAT16 | CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT)
        | (CUDNN_DATA_HALF, CUDNN_DATA_HALF)
        | (CUDNN_DATA_DOUBLE, CUDNN_DATA_DOUBLE)
            if X::DATA_TYPE == Y::DATA_TYPE =>
        {
            Ok(())
        }
        _ => {
            let [x, sums, y] = [type_name::<X>(), type_name::<C>(), type_name::<Y>()];
            let message = format_args!("no convolution takes {x} to {y} with sums in {sums}");
            Err(unsupported(message)
                .with_hint("use f16, bf16 or f32 with sums in f32, or f64 throughout"))
        }
    }
}

fn factors<Y: CudnnDataType>((alpha, beta): (Y, Y)) -> hip::Result<[f64; 2]> {
    let both = alpha.cudnn_factor().zip(beta.cudnn_factor());
    both.map(Into::into)
        .ok_or_else(|| unsupported(format_args!("no convolution takes {}", type_name::<Y>())))
}

impl Cudnn {
    /// Queues a checked `problem`, whose `operands` are in the order of [`Pass::operands`].
    fn convolve(
        &self,
        problem: Problem<'_>,
        element: cudnnDataType_t,
        factors: [f64; 2],
        mut operands: [Operand<'_>; 3],
    ) -> hip::Result<()> {
        match problem.window.padding.len() {
            2 => self.convolve_in::<4, 2>(problem, element, factors, &mut operands),
            _ => self.convolve_in::<5, 3>(problem, element, factors, &mut operands),
        }
    }

    fn convolve_in<const N: usize, const S: usize>(
        &self,
        problem: Problem<'_>,
        element: cudnnDataType_t,
        factors: [f64; 2],
        operands: &mut [Operand<'_>; 3],
    ) -> hip::Result<()> {
        let mut engine = self.engine.lock()?;
        match element {
            CUDNN_DATA_HALF => engine.run::<f16, N, S>(Job::new(problem, factors, operands)?),
            CUDNN_DATA_BFLOAT16 => engine.run::<bf16, N, S>(Job::new(problem, factors, operands)?),
            CUDNN_DATA_FLOAT => engine.run::<f32, N, S>(Job::new(problem, factors, operands)?),
            _ => direct::run::<f64, N>(self.stream.as_hip(), Job::new(problem, factors, operands)?),
        }
    }
}

/// Declares a pass. The operands of `launch` are in cudarc's order, and the list after them is in
/// that of [`Pass::operands`].
macro_rules! passes {
    ($(
        $(#[$meta:meta])*
        $name:ident { $x:ident, $w:ident, $y:ident }: $pass:ident,
        $algo:ident { $picked:ident, $count:ident },
        ($($operand:ident: $reference:ty),*) where [$($bounds:tt)*]
            => [$first:ident, $second:ident, $output:ident];
    )*) => {$(
        $(#[$meta])*
        #[derive(Debug)]
        pub struct $name<'a, X: CudnnDataType, C: CudnnDataType, Y: CudnnDataType> {
            /// The convolution's settings.
            pub conv: &'a ConvDescriptor<C>,
            /// The shape of the convolution's input.
            pub $x: &'a TensorDescriptor<X>,
            /// The shape of its filter.
            pub $w: &'a FilterDescriptor<X>,
            /// The shape of its output.
            pub $y: &'a TensorDescriptor<Y>,
        }

        impl<X: CudnnDataType, C: CudnnDataType, Y: CudnnDataType> $name<'_, X, C, Y> {
            fn problem(&self, algo: $algo) -> hip::Result<Problem<'_>> {
                if algo == $algo::$count {
                    return Err(invalid(concat!(stringify!($count), " is not an algorithm")));
                }
                check_types::<X, C, Y>()?;
                let problem = Problem {
                    pass: Pass::$pass,
                    window: &self.conv.window,
                    tensors: [&self.$x.0, &self.$w.0, &self.$y.0],
                };
                problem.check().map(|()| problem)
            }

            /// Checks the types and shapes, and names an algorithm. Any other does the same.
            pub fn pick_algorithm(&self) -> Result<$algo> {
                self.problem($algo::$picked).map(|_| $algo::$picked).status()
            }

            /// Checks the types and shapes, and gives 0, since the handle has its own workspace.
            pub fn get_workspace_size(&self, algo: $algo) -> Result<usize> {
                self.problem(algo).map(|_| 0).status()
            }

            /// Queues the pass. `alpha_beta` has the factors of its result and of the old values,
            /// which are not read if theirs is zero. The first launch for a shape makes its plan.
            ///
            /// # Safety
            /// There are no requirements. It is `unsafe` only because it is in cudarc.
            pub unsafe fn launch<Workspace, Src, Filter, Dst>(
                &self,
                algo: $algo,
                _workspace: Option<&mut Workspace>,
                alpha_beta: (Y, Y),
                $($operand: $reference),*
            ) -> Result
            where
                Workspace: DevicePtrMut<u8>,
                $($bounds)*
            {
                let (problem, cudnn) = (self.problem(algo).status()?, &*self.conv.handle);
                let operands = [
                    input($first, &cudnn.stream).status()?,
                    input($second, &cudnn.stream).status()?,
                    output($output, &cudnn.stream).status()?,
                ];
                let factors = factors(alpha_beta).status()?;
                cudnn.convolve(problem, X::DATA_TYPE, factors, operands).status()
            }
        }
    )*};
}

passes! {
    /// A convolution: `y` from `x` and `w`.
    ConvForward { x, w, y }: Forward,
    cudnnConvolutionFwdAlgo_t {
        CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, CUDNN_CONVOLUTION_FWD_ALGO_COUNT
    },
    (src: &Src, filter: &Filter, y: &mut Dst)
        where [Src: DevicePtr<X>, Filter: DevicePtr<X>, Dst: DevicePtrMut<Y>] => [src, filter, y];

    /// The gradient by a convolution's input: `dx` from `w` and `dy`.
    ConvBackwardData { dx, w, dy }: InputGradient,
    cudnnConvolutionBwdDataAlgo_t {
        CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT
    },
    (dx: &mut Src, filter: &Filter, dy: &Dst)
        where [Src: DevicePtrMut<X>, Filter: DevicePtr<X>, Dst: DevicePtr<Y>] => [dy, filter, dx];

    /// The gradient by a convolution's filter: `dw` from `x` and `dy`.
    ConvBackwardFilter { x, dw, dy }: FilterGradient,
    cudnnConvolutionBwdFilterAlgo_t {
        CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT
    },
    (x: &Src, dfilter: &mut Filter, dy: &Dst)
        where [Src: DevicePtr<X>, Filter: DevicePtrMut<X>, Dst: DevicePtr<Y>] => [dy, x, dfilter];
}
