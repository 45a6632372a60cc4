//! NVRTC's options, and what they are for Clang.

use rocm_core::{Error, ErrorKind, Result};

/// What an option becomes on AMD.
#[derive(Clone, Copy)]
enum Effect {
    /// A line after hiprtc's header, which a macro such as `T` would break.
    Define,
    Undefine,
    Folder,
    /// This option of Clang's.
    Flag(&'static str),
    /// Nothing by itself: [`precision`] reads them all together.
    Precision,
    Standard,
    PreInclude,
    DefaultDevice,
    /// Nothing, on NVIDIA too: the target is the device's.
    Target,
    /// Nothing: it tunes NVIDIA's code, or only permits something.
    Tuning,
}

/// The long name, the short one, whether a value follows, and the effect.
#[rustfmt::skip]
const KNOWN: &[(&str, &str, bool, Effect)] = &[
    ("define-macro", "D", true, Effect::Define),
    ("undefine-macro", "U", true, Effect::Undefine),
    ("include-path", "I", true, Effect::Folder),
    ("pre-include", "include", true, Effect::PreInclude),
    ("std", "std", true, Effect::Standard),
    ("gpu-architecture", "arch", true, Effect::Target),
    ("device-as-default-execution-space", "default-device", false, Effect::DefaultDevice),
    ("ftz", "ftz", true, Effect::Precision),
    ("fmad", "fmad", true, Effect::Precision),
    ("prec-div", "prec-div", true, Effect::Precision),
    ("prec-sqrt", "prec-sqrt", true, Effect::Precision),
    ("use_fast_math", "use_fast_math", false, Effect::Precision),
    ("disable-warnings", "w", false, Effect::Flag("-w")),
    ("generate-line-info", "lineinfo", false, Effect::Flag("-gline-tables-only")),
    ("device-debug", "G", false, Effect::Flag("-g")),
    ("maxrregcount", "maxrregcount", true, Effect::Tuning),
    ("dopt", "dopt", true, Effect::Tuning),
    ("ptxas-options", "Xptxas", true, Effect::Tuning),
    ("diag-suppress", "diag-suppress", true, Effect::Tuning),
    ("diag-warn", "diag-warn", true, Effect::Tuning),
    ("split-compile", "split-compile", true, Effect::Tuning),
    ("restrict", "restrict", false, Effect::Tuning),
    ("minimal", "minimal", false, Effect::Tuning),
    ("extra-device-vectorization", "extra-device-vectorization", false, Effect::Tuning),
    ("device-int128", "device-int128", false, Effect::Tuning),
    ("no-source-include", "no-source-include", false, Effect::Tuning),
];

/// The options of one compilation.
#[derive(Debug, Default)]
pub struct Translated {
    /// For hiprtc on AMD.
    pub clang: Vec<String>,
    /// Lines that go first on AMD.
    pub macros: String,
    /// Lines that go between those and the source.
    pub preamble: String,
    /// For hiprtc on NVIDIA, which passes them on.
    pub nvrtc: Vec<String>,
    /// An AMD target that was asked for.
    pub target: Option<String>,
}

/// An option's name, and any value that is joined to it.
fn split(option: &str) -> Option<(&str, Option<&str>)> {
    let short = option.strip_prefix('-')?;
    if short.starts_with(['D', 'U', 'I']) {
        let (name, value) = short.split_at(1);
        let value = value.strip_prefix('=').unwrap_or(value).trim_start();
        return Some((name, Some(value).filter(|value| !value.is_empty())));
    }
    let text = short.strip_prefix('-').unwrap_or(short);
    Some(
        text.split_once(['=', ' '])
            .map_or((text, None), |(name, value)| (name, Some(value))),
    )
}

/// Reads NVRTC's options.
///
/// # Errors
/// If one is unknown or malformed.
pub fn translate(options: &[String]) -> Result<Translated> {
    let mut out = Translated::default();
    let mut words = options.iter();
    while let Some(option) = words.next() {
        let refuse = |why: &str| {
            Error::new(
                ErrorKind::Unsupported,
                format_args!("the option {option:?} {why}"),
            )
        };
        let (name, joined) = split(option).unwrap_or_default();
        let known = KNOWN
            .iter()
            .find(|known| known.0 == name || known.1 == name);
        let &(long, _, takes_value, effect) =
            known.ok_or_else(|| refuse("is not one that the port knows"))?;
        let value = match (takes_value, joined) {
            (true, None) => Some(
                words
                    .next()
                    .ok_or_else(|| refuse("needs a value"))?
                    .as_str(),
            ),
            (false, Some(_)) => return Err(refuse("takes no value")),
            _ => joined,
        };
        // A bare `-I` would take the next option for its folder.
        let value = value.map(|value| match effect {
            Effect::Folder if value.is_empty() => ".",
            _ => value,
        });
        let text = value.unwrap_or("true");
        if [option, text].iter().any(|it| it.contains(['\n', '\r'])) {
            return Err(refuse("has a line break"));
        }
        match effect {
            Effect::Define => {
                let (name, body) = text.split_once('=').unwrap_or((text, "1"));
                // `assert` is defined before these macros are, so `NDEBUG` has to be an option too.
                out.clang
                    .extend((name == "NDEBUG").then(|| format!("-DNDEBUG={body}")));
                out.macros += &format!("#define {name} {body}\n\n");
            }
            Effect::Undefine => out.macros += &format!("#undef {text}\n\n"),
            Effect::Folder => out.clang.push(format!("-I{text}")),
            Effect::Flag(flag) => out.clang.push(flag.into()),
            Effect::Precision if matches!(text, "true" | "false") => {}
            Effect::Precision => return Err(refuse("is neither true nor false")),
            Effect::Standard => match text {
                // hiprtc's own header needs C++17.
                "c++03" | "c++11" | "c++14" | "c++17" => {}
                "c++20" => out.clang.push("-std=c++20".into()),
                _ => return Err(refuse("names no C++ standard")),
            },
            Effect::PreInclude if text.contains('"') => {
                return Err(refuse("has a quote in its file's name"));
            }
            Effect::PreInclude => out.preamble += &format!("#include \"{text}\"\n"),
            Effect::DefaultDevice => out
                .preamble
                .insert_str(0, "#include \"cudarc/default_device.h\"\n"),
            Effect::Target => out.target = crate::is_amd(text).then(|| text.to_owned()),
            Effect::Tuning => {}
        }
        if !matches!(effect, Effect::Target | Effect::DefaultDevice) {
            out.nvrtc
                .push(value.map_or(format!("--{long}"), |value| format!("--{long}={value}")));
        }
    }
    out.clang.extend(precision(&out.nvrtc));
    Ok(out)
}

/// Clang's options for NVRTC's settings of precision. The last of each counts, and
/// `--use_fast_math` only changes their defaults.
fn precision(nvrtc: &[String]) -> impl Iterator<Item = String> {
    let fast = nvrtc.iter().any(|it| it == "--use_fast_math");
    let is_on = |name: &str, default| {
        let mut values = nvrtc.iter().filter_map(|it| it.strip_prefix(name));
        values.next_back().map_or(default, |value| value == "true")
    };
    // Clang relaxes division and square roots together, so one alone stays exact.
    let exact = is_on("--prec-div=", !fast) || is_on("--prec-sqrt=", !fast);
    [
        (is_on("--ftz=", fast), "-fgpu-flush-denormals-to-zero"),
        (!is_on("--fmad=", true), "-ffp-contract=off"),
        (!exact, "-fno-hip-fp32-correctly-rounded-divide-sqrt"),
        (fast, "-fgpu-approx-transcendentals"),
    ]
    .into_iter()
    .filter(|(wanted, _)| *wanted)
    .map(|(_, flag)| flag.to_owned())
}

#[cfg(test)]
mod tests {
    fn clang(options: &str) -> String {
        let options = Vec::from_iter(options.split(' ').map(String::from));
        super::translate(&options).unwrap().clang.join(" ")
    }

    #[test]
    fn the_last_setting_counts() {
        assert!(clang("--ftz=false --ftz=true").contains("flush"));
        assert!(!clang("--ftz=true --ftz=false").contains("flush"));
        assert!(clang("--fmad=true --fmad=false").contains("contract=off"));
        assert!(!clang("--fmad=false --fmad=true").contains("contract=off"));
    }

    #[test]
    fn fast_math_only_changes_defaults() {
        let fast = clang("--use_fast_math");
        assert!(fast.contains("flush") && fast.contains("divide-sqrt"));
        let partly = clang("--ftz=false --prec-div=true --use_fast_math");
        assert!(!partly.contains("flush") && !partly.contains("divide-sqrt"));
        assert!(partly.contains("approx-transcendentals"));
    }
}
