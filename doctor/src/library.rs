//! The libraries, and where each gets its kernels.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A place that a library takes kernels from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    /// Offload bundles in its own file.
    Bundles,
    /// A folder of kernel files.
    Files,
    /// hiprtc, as it runs.
    Compiler,
    /// rocBLAS, which it calls.
    Rocblas,
}

macro_rules! libraries {
    ($($name:ident: [$($source:ident),*],)*) => {
        /// [`rocm_core::Library`], in a form that can be matched in full and serialised.
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub(crate) enum Library {
            $($name,)*
        }

        impl Library {
            /// Each comes after those that it depends on.
            pub(crate) const ALL: &[Self] = &[$(Self::$name),*];

            pub(crate) fn core(self) -> rocm_core::Library {
                match self {
                    $(Self::$name => rocm_core::Library::$name,)*
                }
            }

            /// It needs kernels from all of these.
            pub(crate) fn sources(self) -> &'static [Source] {
                match self {
                    $(Self::$name => &[$(Source::$source),*],)*
                }
            }
        }
    };
}

libraries! {
    Hip: [],
    Hiprtc: [Compiler],
    Rocblas: [Files, Bundles],
    Hipblaslt: [Files],
    Rocfft: [Compiler],
    Rocrand: [Bundles],
    Rocsparse: [Bundles],
    Rocsolver: [Bundles, Rocblas],
    Rccl: [Bundles],
    Miopen: [Compiler],
    Amdsmi: [],
    Roctx: [],
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.core().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::Library;

    #[test]
    fn every_library_is_examined() {
        let examined = Vec::from_iter(Library::ALL.iter().map(|library| library.core()));
        assert_eq!(examined, rocm_core::Library::ALL);
    }
}
