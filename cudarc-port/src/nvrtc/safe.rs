//! The compiler's safe layer.

use std::ffi::CString;
use std::fmt;
use std::path::{Path, PathBuf};

use cuda_dialect::{Source, options};
use hip::kernel::CodeObject;
use hip::{Device, Error, ErrorKind};

use super::dialect;
use super::result::NvrtcError;
use crate::status::{Status, unsupported};

/// The target that source is checked for on a machine with no GPU.
const DEFAULT_TARGET: &str = "gfx942";

/// Device code for [`load_module`](crate::driver::CudaContext::load_module). In spite of its name
/// it is never PTX: it is CUDA C++, or a code object.
#[derive(Clone, Debug)]
pub struct Ptx(Form);

#[derive(Clone, Debug)]
enum Form {
    Compiled {
        text: String,
        target: String,
        code: CodeObject,
    },
    Text(String),
    File(PathBuf),
    Binary(Vec<u8>),
}

impl Ptx {
    /// A file with what [`Self::from_src`] or [`Self::from_binary`] takes. It is read on loading.
    pub fn from_file<P: Into<PathBuf>>(path: P) -> Self {
        Self(Form::File(path.into()))
    }

    /// CUDA C++, or what [`Self::to_src`] gave. It is compiled on loading.
    pub fn from_src<S: Into<String>>(src: S) -> Self {
        Self(Form::Text(src.into()))
    }

    /// A code object, from [`Self::as_bytes`], the `hip` crate or `hipcc --genco`.
    pub fn from_binary(data: Vec<u8>) -> Self {
        Self(Form::Binary(data))
    }

    /// The source, behind comments that hold its options.
    ///
    /// # Panics
    /// If it is a binary, or a file that cannot be read as text.
    pub fn to_src(&self) -> String {
        match &self.0 {
            Form::Compiled { text, .. } | Form::Text(text) => text.clone(),
            Form::File(path) => std::fs::read_to_string(path)
                .unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display())),
            Form::Binary(_) => panic!("a binary has no source"),
        }
    }

    /// The code object, if [`compile_ptx`] made it.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match &self.0 {
            Form::Compiled { code, .. } => Some(code.as_bytes()),
            _ => None,
        }
    }

    /// Whether it is known to need the run-time compiler, or to have come from it.
    pub(crate) fn is_source(&self) -> bool {
        matches!(self.0, Form::Text(_) | Form::Compiled { .. })
    }

    /// Its source, if a build script took that from a file with `cudaforge`.
    pub(crate) fn built_source(&self) -> Option<Source> {
        let source = match &self.0 {
            Form::Text(text) => Source::parse(text),
            Form::File(path) => Source::parse(&std::fs::read_to_string(path).ok()?),
            Form::Binary(bytes) => Source::parse(str::from_utf8(bytes).ok()?),
            Form::Compiled { .. } => return None,
        };
        source.ok().filter(|source| source.file.is_some())
    }

    /// The code for `device` in the `hip` crate. `Ptx::from_binary` of its bytes is the way back.
    pub fn code_for(&self, device: &Device) -> hip::Result<CodeObject> {
        let wanted = &device.properties().target;
        match &self.0 {
            Form::Compiled { target, code, .. } if target == wanted => Ok(code.clone()),
            Form::Compiled { text, .. } | Form::Text(text) => compile_text(text, wanted),
            Form::Binary(bytes) => read_bytes(bytes, wanted),
            Form::File(path) => read_file(path, wanted),
        }
    }
}

impl<S: Into<String>> From<S> for Ptx {
    fn from(src: S) -> Self {
        Self::from_src(src)
    }
}

const INSTEAD: &str =
    "give the CUDA C++ that it came from to compile_ptx, or its .cu file to Ptx::from_file";

fn read_file(path: &Path, target: &str) -> hip::Result<CodeObject> {
    let bytes = std::fs::read(path).map_err(|error| Error::caused_by(ErrorKind::Io, error));
    let code = bytes.and_then(|bytes| read_bytes(&bytes, target));
    code.map_err(|error| error.context(format_args!("reading {}", path.display())))
}

fn read_bytes(bytes: &[u8], target: &str) -> hip::Result<CodeObject> {
    let text = str::from_utf8(bytes).map(|text| text.trim_end_matches('\0'));
    match text {
        Ok(text) if !text.contains('\0') => compile_text(text, target),
        _ => CodeObject::from_bytes(bytes).map_err(|error| {
            error.with_hint(format_args!(
                "a cubin or fatbin cannot be loaded: {INSTEAD}"
            ))
        }),
    }
}

fn refuse_ptx(text: &str) -> hip::Result<()> {
    let has = |directive| {
        text.lines()
            .any(|line| line.split_whitespace().next() == Some(directive))
    };
    let mut code = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with("//"));
    if code
        .next()
        .is_some_and(|first| first.starts_with(['.', '/']))
        && has(".version")
        && has(".target")
    {
        return Err(
            unsupported("this is PTX, which only NVIDIA's own driver reads").with_hint(INSTEAD),
        );
    }
    Ok(())
}

fn compile_text(text: &str, target: &str) -> hip::Result<CodeObject> {
    refuse_ptx(text)?;
    dialect::compile(&Source::parse(text)?, None, target)
}

/// As [`compile_ptx_with_opts`], with no options.
pub fn compile_ptx<S: AsRef<str>>(src: S) -> Result<Ptx, CompileError> {
    compile_ptx_with_opts(src, CompileOptions::default())
}

/// Compiles CUDA C++ for the first device, or for gfx942 if there is none. Loading it on a device
/// of another kind compiles it again.
pub fn compile_ptx_with_opts<S: AsRef<str>>(
    src: S,
    opts: CompileOptions,
) -> Result<Ptx, CompileError> {
    let (source, options) = (src.as_ref(), opts.words());
    let compile = || {
        let translated = options::translate(&options)?;
        refuse_ptx(source).map_err(|error| error.with_kind(ErrorKind::InvalidArgument))?;
        let target = translated.target.clone().unwrap_or_else(|| {
            Device::new(0).map_or(DEFAULT_TARGET.into(), |device| {
                device.properties().target.clone()
            })
        });
        let source = Source {
            text: source.to_owned(),
            options: options.clone(),
            ..Source::default()
        };
        let code = dialect::compile(&source, opts.name.as_deref(), &target)?;
        let text = source.to_string();
        Ok(Ptx(Form::Compiled { text, target, code }))
    };
    compile().map_err(|error: Error| CompileError::CompileError {
        log: CString::new(error.to_string().replace('\0', "")).unwrap_or_default(),
        nvrtc: NvrtcError::of(error),
        options,
    })
}

/// Why source did not compile. The port gives only [`Self::CompileError`].
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
pub enum CompileError {
    /// The program could not be made.
    #[error(transparent)]
    CreationError(NvrtcError),
    /// The source or an option is wrong, or the compiler is missing.
    #[error("{:?}: {}", nvrtc.0, log.to_string_lossy())]
    CompileError {
        /// The status.
        nvrtc: NvrtcError,
        /// The options, as NVRTC spells them.
        options: Vec<String>,
        /// The cause, with the compiler's messages.
        log: CString,
    },
    /// The messages could not be read.
    #[error(transparent)]
    GetLogError(NvrtcError),
    /// The code could not be read.
    #[error(transparent)]
    GetPtxError(NvrtcError),
    /// The program could not be freed.
    #[error(transparent)]
    DestroyError(NvrtcError),
}

impl fmt::Debug for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// NVRTC's options. `None` leaves one at its default.
#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
pub struct CompileOptions {
    /// Whether subnormal `float`s become zero.
    pub ftz: Option<bool>,
    /// Whether `float` square roots are correctly rounded.
    pub prec_sqrt: Option<bool>,
    /// Whether `float` divisions are correctly rounded.
    pub prec_div: Option<bool>,
    /// Whether a product and a sum may be fused.
    pub fmad: Option<bool>,
    /// Further options, as NVRTC spells them.
    pub options: Vec<String>,
    /// As in cudarc, it only allows fusing. Put `--use_fast_math` in `options` for the rest.
    pub use_fast_math: Option<bool>,
    /// The most registers of a thread. AMD ignores it.
    pub maxrregcount: Option<usize>,
    /// Folders of headers.
    pub include_paths: Vec<String>,
    /// One of AMD's targets, such as `gfx942`. One of NVIDIA's gives way to the device's own.
    pub arch: Option<&'static str>,
    /// What messages call the source.
    pub name: Option<String>,
}

impl CompileOptions {
    fn words(&self) -> Vec<String> {
        let fused = self.use_fast_math.filter(|&fast| fast).or(self.fmad);
        let switches = [
            ("ftz", self.ftz),
            ("prec-sqrt", self.prec_sqrt),
            ("prec-div", self.prec_div),
            ("fmad", fused),
        ];
        (switches.into_iter())
            .filter_map(|(name, value)| Some(format!("--{name}={}", value?)))
            .chain(
                self.maxrregcount
                    .map(|count| format!("--maxrregcount={count}")),
            )
            .chain(
                self.include_paths
                    .iter()
                    .map(|path| format!("--include-path={path}")),
            )
            .chain(self.arch.map(|arch| format!("--gpu-architecture={arch}")))
            .chain(self.options.iter().cloned())
            .collect()
    }
}
