//! The kinds of convolution kernel.

use crate::sys::miopenConvAlgorithm_t;

/// How a plan's kernel works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "miopenConvAlgorithm_t")]
pub enum Algorithm {
    /// By the definition.
    Direct,
    /// As matrix products in rocBLAS.
    Gemm,
    /// As matrix products whose matrices are never stored.
    ImplicitGemm,
    /// By Winograd's transform.
    Winograd,
    /// By Fourier transforms.
    Fft,
    /// One that this crate has no name for.
    Other,
}

impl Algorithm {
    pub(crate) fn from_raw(raw: miopenConvAlgorithm_t) -> Self {
        match raw {
            miopenConvAlgorithm_t::miopenConvolutionAlgoDirect => Self::Direct,
            miopenConvAlgorithm_t::miopenConvolutionAlgoGEMM => Self::Gemm,
            miopenConvAlgorithm_t::miopenConvolutionAlgoImplicitGEMM => Self::ImplicitGemm,
            miopenConvAlgorithm_t::miopenConvolutionAlgoWinograd => Self::Winograd,
            miopenConvAlgorithm_t::miopenConvolutionAlgoFFT => Self::Fft,
            _ => Self::Other,
        }
    }
}
