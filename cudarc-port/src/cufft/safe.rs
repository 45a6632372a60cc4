//! The safe layer.

use std::any::Any;
use std::ffi::c_int;
use std::sync::Arc;

use hip::interop::Lock;
use hip::{
    Complex32, Complex64, Element, Error, ErrorKind, Stream, Strided, TensorView, TensorViewMut,
};
use rocfft::{Format, Norm, Plan, Transform};

use super::result::CufftError;
use super::sys::{cufftType, double2, float2};
use crate::driver::{CudaStream, DevicePtr, DevicePtrMut, Operand, input, output};
use crate::status::WithStatus;
use crate::status::{invalid, size};

type Result<T = ()> = std::result::Result<T, CufftError>;

/// The sign of a complex transform's exponent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FftDirection {
    /// From a signal to its spectrum.
    Forward = -1,
    /// From a spectrum to its signal, with no scaling.
    Inverse = 1,
}

/// Where the elements of an operand are. The axes are the batch and three more, of which a
/// transform of lower rank leaves the first at 1.
#[derive(Clone, Copy, Debug)]
struct Layout {
    shape: [usize; 4],
    strides: [isize; 4],
}

impl Layout {
    /// cuFFT's advanced layout, or a dense one if there is no `embed`.
    fn new(
        shape: [usize; 4],
        rank: usize,
        embed: Option<&[c_int]>,
        stride: i32,
        distance: i32,
    ) -> hip::Result<Self> {
        let (mut storage, mut step) = (shape, 1);
        if let Some(embed) = embed {
            if embed.len() != rank {
                return Err(invalid(format_args!(
                    "the storage {embed:?} has not {rank} axes"
                )));
            }
            for (storage, &len) in storage[4 - rank..].iter_mut().zip(embed).skip(1) {
                *storage = size(len, "a length of the storage")?;
            }
            step = size(stride, "the stride")?;
        }
        let mut strides = [0; 4];
        for axis in (0..4).rev() {
            strides[axis] = step
                .try_into()
                .map_err(|error| Error::caused_by(ErrorKind::Overflow, error))?;
            step = step.saturating_mul(storage[axis]);
        }
        if embed.is_some() {
            strides[0] = size(distance, "the distance")?.cast_signed();
        }
        Ok(Self { shape, strides })
    }
}

/// A planned transform. It leaves its input as it is, and short slices are errors.
#[derive(Debug)]
pub struct CudaFft {
    kind: cufftType,
    transform: Transform<4>,
    from: Layout,
    to: Layout,
    /// `Plan`s: the one of its type, and for a complex transform then the inverse.
    plans: Lock<Vec<Box<dyn Any + Send>>>,
    stream: Arc<CudaStream>,
}

fn plans(
    transform: &Transform<4>,
    kind: cufftType,
    on: &Stream,
) -> hip::Result<Vec<Box<dyn Any + Send>>> {
    Ok(match kind {
        cufftType::CUFFT_R2C => vec![Box::new(transform.rfft::<f32>(on)?)],
        cufftType::CUFFT_D2Z => vec![Box::new(transform.rfft::<f64>(on)?)],
        cufftType::CUFFT_C2R => vec![Box::new(transform.irfft::<f32>(on)?)],
        cufftType::CUFFT_Z2D => vec![Box::new(transform.irfft::<f64>(on)?)],
        cufftType::CUFFT_C2C => vec![
            Box::new(transform.fft::<f32>(on)?),
            Box::new(transform.ifft::<f32>(on)?),
        ],
        cufftType::CUFFT_Z2Z => vec![
            Box::new(transform.fft::<f64>(on)?),
            Box::new(transform.ifft::<f64>(on)?),
        ],
    })
}

impl CudaFft {
    /// Plans `batch` dense transforms of `nx` points.
    pub fn plan_1d(nx: i32, type_: cufftType, batch: i32, stream: Arc<CudaStream>) -> Result<Self> {
        Self::plan_many(&[nx], None, 1, 0, None, 1, 0, type_, batch, stream)
    }

    /// Plans the transform of a dense row-major matrix.
    pub fn plan_2d(nx: i32, ny: i32, type_: cufftType, stream: Arc<CudaStream>) -> Result<Self> {
        Self::plan_many(&[nx, ny], None, 1, 0, None, 1, 0, type_, 1, stream)
    }

    /// Plans the transform of a dense row-major array of three axes.
    pub fn plan_3d(
        nx: i32,
        ny: i32,
        nz: i32,
        type_: cufftType,
        stream: Arc<CudaStream>,
    ) -> Result<Self> {
        Self::plan_many(&[nx, ny, nz], None, 1, 0, None, 1, 0, type_, 1, stream)
    }

    /// Plans `batch` transforms of shape `n`. Each side has the shape of its storage, the stride
    /// of its last axis, and the distance between transforms. With no storage it is dense.
    #[expect(clippy::too_many_arguments, reason = "the signature is cuFFT's")]
    pub fn plan_many(
        n: &[c_int],
        inembed: Option<&[c_int]>,
        istride: i32,
        idist: i32,
        onembed: Option<&[c_int]>,
        ostride: i32,
        odist: i32,
        type_: cufftType,
        batch: i32,
        stream: Arc<CudaStream>,
    ) -> Result<Self> {
        let rank = n.len();
        if !(1..=3).contains(&rank) || batch < 1 || n.iter().any(|&len| len < 1) {
            let cause = invalid(format_args!(
                "there is no batch of {batch} transforms of shape {n:?}"
            ));
            return Err(CufftError::new(
                super::sys::cufftResult::CUFFT_INVALID_SIZE,
                cause,
            ));
        }
        let mut signal = [batch as usize, 1, 1, 1];
        signal[4 - rank..]
            .iter_mut()
            .zip(n)
            .for_each(|(len, &n)| *len = n as usize);
        let half = [signal[0], signal[1], signal[2], signal[3] / 2 + 1];
        let (from, to) = match type_ {
            cufftType::CUFFT_R2C | cufftType::CUFFT_D2Z => (signal, half),
            cufftType::CUFFT_C2R | cufftType::CUFFT_Z2D => (half, signal),
            cufftType::CUFFT_C2C | cufftType::CUFFT_Z2Z => (signal, signal),
        };
        let from = Layout::new(from, rank, inembed, istride, idist).status()?;
        let to = Layout::new(to, rank, onembed, ostride, odist).status()?;
        let transform = Transform::new(signal)
            .axes(1..4)
            .norm(Norm::None)
            .output_strides(to.strides);
        let plans = Lock::new(
            "the plan",
            plans(&transform, type_, stream.as_hip()).status()?,
        );
        Ok(Self {
            kind: type_,
            transform,
            from,
            to,
            plans,
            stream,
        })
    }

    /// Moves to another stream. That plans again, so keep a plan for each stream.
    ///
    /// # Safety
    /// There are no requirements. It is `unsafe` only because it is in cudarc.
    pub unsafe fn set_stream(&mut self, stream: Arc<CudaStream>) -> Result {
        if stream != self.stream {
            *self.plans.get_mut() = plans(&self.transform, self.kind, stream.as_hip()).status()?;
        }
        self.stream = stream;
        Ok(())
    }

    fn run<I, O>(&self, direction: FftDirection, from: Operand<'_>, mut to: Operand<'_>) -> Result
    where
        I: Element + for<'a> Format<View<'a, 4> = TensorView<'a, I, 4>>,
        O: Element + for<'a> Format<ViewMut<'a, 4> = TensorViewMut<'a, O, 4>>,
    {
        let plans = self.plans.lock().status()?;
        let plan = if direction == FftDirection::Forward {
            plans.first()
        } else {
            plans.last()
        };
        let plan: &Plan<I, O, 4> = plan
            .and_then(|plan| plan.downcast_ref())
            .ok_or_else(|| {
                invalid(format_args!(
                    "the plan is for another type, {:?}",
                    self.kind
                ))
            })
            .status()?;
        let from = Strided::with_strides(
            from.get::<I>().status()?,
            self.from.shape,
            self.from.strides,
        );
        let to = Strided::with_strides(to.get_mut::<O>().status()?, self.to.shape, self.to.strides);
        let from = from
            .map_err(|error| error.context("the transform's input"))
            .status()?;
        plan.run(
            from,
            to.map_err(|error| error.context("the transform's output"))
                .status()?,
        )
        .status()
    }
}

macro_rules! transforms {
    ($($name:ident($($direction:ident)?): $access:ident, $input:ty: $trait:ident<$from:ty> => $to:ty, $plan:ty => $out:ty;)*) => {
        impl CudaFft {$(
            #[doc = concat!("Queues a transform from `", stringify!($from), "` to `", stringify!($to), "`.")]
            pub fn $name<Src: $trait<$from>, Dst: DevicePtrMut<$to>>(
                &self,
                from: $input,
                to: &mut Dst,
                $($direction: FftDirection)?
            ) -> Result {
                let direction = [$($direction,)? FftDirection::Forward][0];
                self.run::<$plan, $out>(direction, $access(from, &self.stream).status()?, output(to, &self.stream).status()?)
            }
        )*}
    };
}

transforms! {
    exec_r2c(): input, &Src: DevicePtr<f32> => float2, f32 => Complex32;
    exec_d2z(): input, &Src: DevicePtr<f64> => double2, f64 => Complex64;
    exec_c2r(): output, &mut Src: DevicePtrMut<float2> => f32, Complex32 => f32;
    exec_z2d(): output, &mut Src: DevicePtrMut<double2> => f64, Complex64 => f64;
    exec_c2c(direction): output, &mut Src: DevicePtrMut<float2> => float2, Complex32 => Complex32;
    exec_z2z(direction): output, &mut Src: DevicePtrMut<double2> => double2, Complex64 => Complex64;
}
