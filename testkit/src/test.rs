//! One test, and lists of them.

use std::ffi::OsString;
use std::fmt;

use crate::Outcome;

/// A named test.
#[must_use]
pub struct Test {
    pub(crate) name: String,
    pub(crate) body: Box<dyn FnOnce() -> Outcome + Send>,
    pub(crate) isolated: bool,
    pub(crate) cpu_only: bool,
    pub(crate) environment: Vec<(OsString, OsString)>,
}

impl Test {
    /// A test with this full name, such as `gemm::f32`.
    pub fn new(name: impl Into<String>, body: impl FnOnce() -> Outcome + Send + 'static) -> Self {
        Self {
            name: name.into(),
            body: Box::new(body),
            isolated: false,
            cpu_only: false,
            environment: Vec::new(),
        }
    }

    /// Runs it in a process of its own, where nothing has used the runtime yet.
    ///
    /// A crash or a failing exit status fails it, in an exit handler too. It may leak.
    /// `ROCM_RS_PLATFORM` there names this run's platform.
    pub fn isolated(mut self) -> Self {
        self.isolated = true;
        self
    }

    /// Isolates it, and skips it on every platform but the CPU device.
    pub fn cpu_only(mut self) -> Self {
        self.cpu_only = true;
        self.isolated()
    }

    /// Isolates it, with an environment variable set.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.environment.push((name.into(), value.into()));
        self.isolated()
    }

    #[doc(hidden)]
    pub fn in_module(module: &str, function: &str, body: fn() -> Outcome) -> Self {
        match module.split_once("::") {
            Some((_crate, module)) => Self::new(format!("{module}::{function}"), body),
            None => Self::new(function, body),
        }
    }
}

impl fmt::Debug for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Test").field(&self.name).finish()
    }
}

/// Lists functions as a `Vec` of [`Test`]s named `module::function`.
///
/// An entry is `function`, `isolated(function)` or `cpu_only(function)`, and may go on with
/// methods of [`Test`], as in `function.env("NAME", "value")`.
#[macro_export]
macro_rules! tests {
    ($($first:ident $(($second:ident))? $(.$method:ident($($argument:expr),*))*),* $(,)?) => {
        ::std::vec![$($crate::tests!(@one $first $($second)?)$(.$method($($argument),*))*),*]
    };
    (@one $function:ident) => {
        $crate::Test::in_module(::std::module_path!(), ::std::stringify!($function), $function)
    };
    (@one $mode:ident $function:ident) => {
        $crate::tests!(@one $function).$mode()
    };
}
