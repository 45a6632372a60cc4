//! Checks whose expected values come from NumPy and SciPy, in one Python process beside the tests.

use std::env;
use std::fmt::Write as _;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use rocm_reference::ndarray::{ArrayBase, ArrayView, Data, Dimension, aview0, aview1};
use rocm_reference::{Complex, Complex32, Complex64, Scalar, bf16, f16};

use crate::{Outcome, skip};

/// The reason for a skip that needs no line in the skip list.
pub(crate) const MISSING: &str = "python3 with NumPy and SciPy is not installed";

/// Runs Python code on the named variables, and fails with what it raises.
///
/// ```no_run
/// # fn test() -> testkit::Outcome {
/// let (x, norm) = (vec![3e19f32, 4e19], 5e19f32);
/// testkit::numpy!(norm, x; "close(norm, np.linalg.norm(x), 4 * u * norm)")
/// # }
/// ```
///
/// A variable is a number, a `Vec` or an `ndarray`; `name = value` names an expression. Floats
/// arrive as `longdouble` or `clongdouble`, in which no square of an `f64` overflows, and
/// `double(a)` converts one for LAPACK. The code has `np`, `scipy`, and the rest of `judge.py`.
/// The first variable's type sets `u`, `smallest` and `largest`. The test is skipped if there is no
/// such Python.
#[macro_export]
macro_rules! numpy {
    ($($name:ident $(= $value:expr)?),+; $code:expr) => {
        $crate::numpy::run(
            &[$((stringify!($name), $crate::numpy!(@literal $name $($value)?))),+],
            &$code,
        )
    };
    (@literal $name:ident) => { $crate::numpy!(@literal $name $name) };
    (@literal $name:ident $value:expr) => {{
        use $crate::numpy::Literal as _;
        $value.literal()
    }};
}

/// A value that can be written as a Python expression.
pub trait Literal {
    fn literal(&self) -> String;
}

fn floats<T: Scalar, D: Dimension>(array: ArrayView<'_, T, D>) -> String {
    let (u, smallest, largest) = (T::UNIT_ROUNDOFF, T::SMALLEST, T::LARGEST);
    let mut text = format!(
        "load({:?}, ({u:e}, {smallest:e}, {largest:e}), '",
        array.shape()
    );
    for z in array.iter().map(|x| x.widen()) {
        for part in &[z.re, z.im][..1 + usize::from(T::IS_COMPLEX)] {
            let _ = write!(text, "{:016x}", part.to_bits());
        }
    }
    text + if T::IS_COMPLEX {
        "', '>c16')"
    } else {
        "', '>f8')"
    }
}

impl<T: Scalar, S: Data<Elem = T>, D: Dimension> Literal for ArrayBase<S, D> {
    fn literal(&self) -> String {
        floats(self.view())
    }
}

impl<T: Scalar> Literal for [T] {
    fn literal(&self) -> String {
        floats(aview1(self))
    }
}

macro_rules! literals {
    ($($type:ty),*: $literal:expr) => {$(
        impl Literal for $type {
            fn literal(&self) -> String {
                $literal(self)
            }
        }
    )*};
}

literals!(f16, bf16, f32, f64, Complex<f16>, Complex32, Complex64: |x| floats(aview0(x)));
literals!(u8, i8, u16, i16, u32, i32, u64, i64, usize: ToString::to_string);
literals!(Vec<i32>, Vec<i64>, Vec<usize>: |x| format!("np.array({x:?}, dtype=int)"));

impl Literal for bool {
    fn literal(&self) -> String {
        if *self { "True" } else { "False" }.into()
    }
}

/// Sends `request`, and returns the answer: one line, which is empty unless something was raised.
fn ask(python: &mut Child, request: &str) -> io::Result<String> {
    let (Some(input), Some(output)) = (&mut python.stdin, &mut python.stdout) else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    input.write_all(format!("{}\n{request}", request.len()).as_bytes())?;
    let mut answer = String::new();
    match BufReader::new(output).read_line(&mut answer)? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(answer.trim_end().replace("\\n", "\n")),
    }
}

pub fn run(variables: &[(&str, String)], code: &str) -> Outcome {
    static PYTHON: Mutex<Option<io::Result<Child>>> = Mutex::new(None);
    let chosen = env::var_os("ROCM_RS_TEST_PYTHON");
    let mut python = PYTHON.lock().unwrap_or_else(PoisonError::into_inner);
    let python = python.get_or_insert_with(|| {
        let mut python = Command::new(chosen.as_deref().unwrap_or("python3".as_ref()))
            .args(["-I", "-c", include_str!("judge.py")])
            // An emulator's library has no business there.
            .env_remove("LD_PRELOAD")
            .env("OPENBLAS_NUM_THREADS", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        ask(&mut python, "").map(|_| python)
    });
    let python = match (python, chosen) {
        (Ok(python), _) => python,
        (Err(_), None) => return skip(MISSING),
        (Err(error), Some(chosen)) => {
            return Err(format!("{chosen:?} does not start with NumPy and SciPy: {error}").into());
        }
    };
    let mut request = String::new();
    for (name, literal) in variables {
        writeln!(request, "{name} = {literal}")?;
    }
    // The block lets the code be indented as the Rust around it is.
    match ask(python, &format!("{request}if True:\n {}", indented(code)))? {
        answer if answer.is_empty() => Ok(()),
        answer => Err(answer.into()),
    }
}

/// `code`, whose first line follows a quotation mark, with that line as deep as the second.
fn indented(code: &str) -> String {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let depth = code.lines().skip(1).map(depth).min().unwrap_or(0);
    " ".repeat(depth) + &code.replace('\n', "\n ")
}
