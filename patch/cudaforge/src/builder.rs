//! The settings of a build.

use std::env;
use std::path::{Path, PathBuf};

use crate::git::Dependency;
use crate::options::Options;
use crate::sources::Sources;
use crate::{Error, PtxOutput, Result, capability, library};

/// Which `.cu` files to build, and how. At first they are all those below `src`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct KernelBuilder {
    sources: Sources,
    watched: Vec<PathBuf>,
    arguments: Vec<String>,
    folders: Vec<PathBuf>,
    dependencies: Vec<Dependency>,
    out_dir: Option<PathBuf>,
    max_threads: Option<usize>,
}

/// cudaforge's other name for it.
pub type Builder = KernelBuilder;

/// Settings for NVIDIA's tools.
macro_rules! ignored {
    ($($name:ident $parameters:tt;)*) => {$(
        ignored!(@one $name $parameters);
    )*};
    (@one $name:ident ($($type:ty),*)) => {
        /// Changes nothing.
        pub fn $name(self, $(_: $type),*) -> Self {
            self
        }
    };
}

impl KernelBuilder {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the files in a folder and below it.
    pub fn source_dir<P: AsRef<Path>>(mut self, dir: P) -> Self {
        self.sources.folders.push(dir.as_ref().into());
        self
    }

    /// Adds these files.
    pub fn source_files<I: IntoIterator<Item = P>, P: AsRef<Path>>(mut self, files: I) -> Self {
        self.sources
            .files
            .extend(files.into_iter().map(|it| it.as_ref().into()));
        self
    }

    /// Adds the files that match a pattern such as `src/**/*.cu`.
    pub fn source_glob(mut self, pattern: &str) -> Self {
        self.sources.globs.push(pattern.into());
        self
    }

    /// Leaves out the files that match a pattern such as `moe_*.cu` or `tests/*`.
    pub fn exclude(mut self, patterns: &[&str]) -> Self {
        self.sources
            .excluded
            .extend(patterns.iter().map(|&it| it.into()));
        self
    }

    /// Builds again when one of these changes. Sources and their headers are always watched.
    pub fn watch<I: IntoIterator<Item = P>, P: AsRef<Path>>(mut self, paths: I) -> Self {
        self.watched
            .extend(paths.into_iter().map(|it| it.as_ref().into()));
        self
    }

    /// Adds a folder of headers.
    pub fn include_path<P: Into<PathBuf>>(mut self, path: P) -> Self {
        self.folders.push(path.into());
        self
    }

    /// Adds folders of headers from a commit of a git repository, all of which is fetched.
    pub fn with_git_dependency(
        mut self,
        name: &str,
        repo: &str,
        commit: &str,
        include_paths: Vec<&str>,
        _extra_paths: Vec<&str>,
        recurse_submodules: bool,
    ) -> Self {
        self.dependencies.push(Dependency {
            name: name.into(),
            repository: repo.into(),
            commit: commit.into(),
            folders: include_paths.into_iter().map(String::from).collect(),
            with_submodules: recurse_submodules,
        });
        self
    }

    /// The checkout of a dependency.
    ///
    /// # Errors
    /// If there is none of that name, or git fails.
    pub fn fetch_git_dependency(&self, name: &str) -> Result<PathBuf> {
        let found = self.dependencies.iter().find(|it| it.name == name);
        let absent = || Error::InvalidConfig(format!("no dependency is named {name:?}"));
        found.ok_or_else(absent)?.fetch(&self.folder()?)
    }

    /// Adds one of `nvcc`'s arguments. Those for macros, headers, the standard and precision count.
    pub fn arg(self, arg: &str) -> Self {
        self.args([arg])
    }

    /// Adds several.
    pub fn args<I: IntoIterator<Item = S>, S: AsRef<str>>(mut self, args: I) -> Self {
        self.arguments
            .extend(args.into_iter().map(|it| it.as_ref().into()));
        self
    }

    /// Writes to this folder, in place of `OUT_DIR`.
    pub fn out_dir<P: Into<PathBuf>>(mut self, dir: P) -> Self {
        self.out_dir = Some(dir.into());
        self
    }

    /// Runs at most this many compilers at once. Cargo's number of jobs is the other limit.
    pub fn max_threads(mut self, max: usize) -> Self {
        self.max_threads = Some(max);
        self
    }

    ignored! {
        compute_cap(usize);
        compute_cap_arch(&str);
        with_compute_override(&str, usize);
        with_compute_override_arch(&str, &str);
        with_cutlass(Option<&str>);
        thread_percentage(f32);
        nvcc_thread_patterns(&[impl AsRef<str>], usize);
        no_incremental();
        cuda_root(impl AsRef<Path>);
    }

    /// Changes nothing.
    pub fn set_compute_cap(&mut self, _: usize) {}

    /// The capability that kernels are compiled for, which is 89.
    pub fn get_compute_cap(&self) -> Option<usize> {
        Some(capability::BASE)
    }

    /// Changes nothing.
    ///
    /// # Errors
    /// Never.
    pub fn require_explicit_compute_cap(self) -> Result<Self> {
        Ok(self)
    }

    /// Writes `name.ptx` for each `name.cu`. It holds the source, its own headers and the options,
    /// so this needs no ROCm, and one build serves every GPU.
    ///
    /// # Errors
    /// If a file cannot be read or written, or two have one name.
    pub fn build_ptx(&self) -> Result<PtxOutput> {
        PtxOutput::build(&self.sources.list()?, &self.options()?, &self.folder()?)
    }

    /// Compiles the files, with their host code, to a static library for this machine's AMD GPUs,
    /// or for those in `ROCM_RS_TARGETS`. A script's lines that link CUDA's libraries then find
    /// empty ones.
    ///
    /// If a file cannot be compiled, each of its `extern "C"` functions makes the program's next
    /// call of `cudarc` an error with the reason.
    ///
    /// # Errors
    /// If a file cannot be read or written, or the host's C compiler fails.
    pub fn build_lib<P: Into<PathBuf>>(&self, out_file: P) -> Result<()> {
        let jobs = env::var("NUM_JOBS").ok().and_then(|it| it.parse().ok());
        let jobs = jobs
            .unwrap_or(1)
            .min(self.max_threads.unwrap_or(usize::MAX));
        let (sources, options) = (self.sources.list()?, self.options()?);
        library::build(
            &sources,
            &options,
            jobs.max(1),
            &self.folder()?,
            &out_file.into(),
        )
    }

    fn folder(&self) -> Result<PathBuf> {
        let folder = self
            .out_dir
            .clone()
            .or_else(|| env::var_os("OUT_DIR").map(PathBuf::from));
        let unset = || Error::InvalidConfig("OUT_DIR is not set: call out_dir".into());
        Ok(std::path::absolute(folder.ok_or_else(unset)?)?)
    }

    fn options(&self) -> Result<Options> {
        self.watched
            .iter()
            .chain(&self.sources.folders)
            .for_each(|it| hip_build::watch(it));
        let mut folders = self.folders.clone();
        for dependency in &self.dependencies {
            let root = dependency.fetch(&self.folder()?)?;
            folders.extend(
                dependency
                    .folders
                    .iter()
                    .map(|it| root.join(it))
                    .chain([root.clone()]),
            );
        }
        Ok(Options::new(&self.arguments, folders))
    }
}
