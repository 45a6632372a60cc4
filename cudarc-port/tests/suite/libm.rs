//! CUDA's mathematical functions, whose last bits may differ, against SciPy's values.

use testkit::{Outcome, Test};

use crate::{kernel, run};

/// A function, its arguments and its value. What follows a semicolon goes after the call.
/// The operand `x` is 0.375, and `v` has `x`, 2 and 3.
#[rustfmt::skip]
const VALUES: &[(&str, &str, f64)] = &[
    ("acos", "x", 1.1863995522992576),
    ("asin", "x", 0.3843967744956391),
    ("atan", "x", 0.35877067027057225),
    ("asinh", "x", 0.36672460423013675),
    ("atanh", "x", 0.3942286801821351),
    ("cbrt", "x", 0.721124785153704),
    ("cos", "x", 0.9305076219123143),
    ("sin", "x", 0.36627252908604757),
    ("tan", "x", 0.39362657592563277),
    ("cosh", "x", 1.0711403467045868),
    ("sinh", "x", 0.38385106791361456),
    ("tanh", "x", 0.35835739835078595),
    ("erf", "x", 0.4041169094348223),
    ("erfc", "x", 0.5958830905651777),
    ("exp", "x", 1.4549914146182013),
    ("exp2", "x", 1.2968395546510096),
    ("expm1", "x", 0.45499141461820136),
    ("lgamma", "x", 0.8630739822706475),
    ("log", "x", -0.9808292530117262),
    ("log10", "x", -0.42596873227228116),
    ("log1p", "x", 0.3184537311185346),
    ("log2", "x", -1.415037499278844),
    ("sqrt", "x", 0.6123724356957945),
    ("acosh", "x + 1", 0.8410193220114457),
    ("exp10", "x", 2.371373705661655),
    ("tgamma", "x", 2.370436184416601),
    ("rsqrt", "x", 1.632993161855452),
    ("rcbrt", "x", 1.3867225487012693),
    ("sinpi", "x", 0.9238795325112867),
    ("cospi", "x", 0.38268343236508984),
    ("erfinv", "x", 0.3456171147832066),
    ("erfcinv", "x", 0.6273073477885589),
    ("erfcx", "x", 0.6858572331012929),
    ("j0", "x", 0.9651515361328197),
    ("j1", "x", 0.1842233569888976),
    ("y0", "x", -0.6518002057932571),
    ("y1", "x", -1.8833618144505455),
    ("erfinv", "-x / 1048576", -3.1693944649199997e-07),
    ("erfcinv", "x + 1", -0.3456171147832066),
    ("erfcinv", "x / 1048576", 3.5993367485320147),
    ("erfcx", "x * 200", 0.007521859289733263),
    ("normcdf", "x", 0.6461697666727237),
    ("normcdfinv", "x", -0.31863936396437514),
    ("cyl_bessel_i0", "x * 24", 1093.5883545113745),
    ("cyl_bessel_i1", "-x", -0.1908152670198236),
    ("jn", "2, x * 8", 0.4860912605858912),
    ("yn", "2, x", -9.392796137942986),
    ("atan2", "x, v[1]", 0.18534794999569476),
    ("pow", "v[2], x", 1.509803648477105),
    ("hypot", "x, v[1]", 2.0348525745124633),
    ("rhypot", "x, v[1]", 0.49143609346716094),
    ("norm", "3, v", 3.625),
    ("rnorm", "3, v", 0.27586206896551724),
    ("norm3d", "x, v[1], v[2]", 3.625),
    ("rnorm3d", "x, v[1], v[2]", 0.27586206896551724),
    ("norm4d", "x, v[1], v[2], x", 3.6443449342783127),
    ("rnorm4d", "x, v[1], v[2], x", 0.27439773622801417),
    ("sincos", "x, &s, &c;, s + 2 * c", 2.2272877729106764),
    ("sincospi", "x, &s, &c;, s + 2 * c", 1.6892463972414664),
    ("remquo", "v[1], x, &n;, n", 5.0),
    ("remainder", "v[1], x", 0.125),
    ("fmod", "v[1], x", 0.125),
    ("scalbln", "x, 3L", 3.0),
    ("scalbn", "x, 3", 3.0),
    ("ldexp", "x, 3", 3.0),
    ("frexp", "x, &n", 0.75),
    ("logb", "x", -2.0),
    ("ilogb", "x", -2.0),
    ("modf", "x * 4, &s", 0.5),
    ("fdim", "v[1], x", 1.625),
    ("round", "x * -4", -2.0),
    ("nearbyint", "x * 12", 4.0),
    ("llround", "x * 12", 5.0),
    ("lrint", "x * 12", 4.0),
];

/// The functions of `x` that half and bfloat16 have, each with its value.
const SHORT: &[(&str, Function)] = &[
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tanh", f64::tanh),
    ("sqrt", f64::sqrt),
    ("rsqrt", |x| x.sqrt().recip()),
    ("rcp", f64::recip),
    ("exp", f64::exp),
    ("exp2", f64::exp2),
    ("exp10", |x| 10f64.powf(x)),
    ("log", f64::ln),
    ("log2", f64::log2),
    ("log10", f64::log10),
];

type Function = fn(f64) -> f64;

const X: f64 = 0.375;

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![float, double, half, bfloat16]
}

/// Checks expressions of `x`, whose type is `element`, to a relative `tolerance`.
fn check(element: &str, tolerance: f64, cases: impl Iterator<Item = (String, f64)>) -> Outcome {
    let cases = Vec::from_iter(cases);
    let mut body = format!("{element} x = data[t], v[] = {{x, 2, 3}}, s, c; int n;");
    body.extend(cases.iter().map(|it| format!("*data++ = {};\n", it.0)));
    let head = "#include <cuda_bf16.h>";
    // SAFETY: the kernel writes an element for each case.
    let found = unsafe { run(kernel(head, "double", &body)?, 1, &vec![X; cases.len()]) }?;
    let wrong = cases.iter().zip(found).filter(|(case, found)| {
        let is_close = (found - case.1).abs() <= tolerance * case.1.abs();
        !is_close
    });
    assert_eq!(Vec::from_iter(wrong), []);
    Ok(())
}

fn calls(suffix: &str) -> impl Iterator<Item = (String, f64)> {
    VALUES.iter().map(move |(name, rest, value)| {
        let (arguments, then) = rest.split_once(';').unwrap_or((rest, ""));
        (format!("({name}{suffix}({arguments}){then})"), *value)
    })
}

fn float() -> Outcome {
    check("float", 2e-6, calls("f"))
}

fn double() -> Outcome {
    check("double", 1e-14, calls(""))
}

fn short(element: &str, tolerance: f64) -> Outcome {
    let cases = SHORT.iter().flat_map(|(name, f)| {
        let pair = format!("h2{name}({element}2(v[1], x)).y");
        [
            (format!("float(h{name}(x))"), f(X)),
            (format!("float({pair})"), f(X)),
        ]
    });
    let quotients = ["__hdiv(x, v[2])", "x / v[2]"].map(|it| (format!("float({it})"), X / 3.0));
    check(element, tolerance, cases.chain(quotients))
}

fn half() -> Outcome {
    short("__half", 1e-3)
}

fn bfloat16() -> Outcome {
    short("__nv_bfloat16", 8e-3)
}
