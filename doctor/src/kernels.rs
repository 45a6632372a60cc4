//! Whether a library has kernels for a GPU.

use std::collections::BTreeMap;
use std::env;

use crate::bundles::{Bundle, PORTABLE};
use crate::child::Children;
use crate::library::{Library, Source};
use crate::probe::{Contents, Question};
use crate::report::{Answer, Cause, Failure, Gpu, Kernels, Problem, Severity};

/// An answer, and unless it is plain, why.
#[derive(Clone)]
struct Verdict(Answer, Option<Failure>);

impl Verdict {
    fn because(answer: Answer, why: impl ToString) -> Self {
        Self(answer, Some(Failure::new(Cause::NoKernels, why)))
    }
}

/// Finds the answers, once for each target.
#[derive(Default)]
pub(crate) struct Survey {
    /// By target.
    compiler: BTreeMap<String, Verdict>,
    rocblas: BTreeMap<String, Answer>,
}

impl Survey {
    /// `contents` is `None` on a stand-in platform.
    pub(crate) fn answer(
        &mut self,
        children: &Children,
        library: Library,
        contents: Option<&Contents>,
        gpu: &Gpu,
    ) -> Option<(Kernels, Option<Problem>)> {
        let verdicts = library
            .sources()
            .iter()
            .map(|source| match (source, contents) {
                (Source::Files, _) => in_files(children, library, contents, gpu),
                (Source::Rocblas, _) => match self.rocblas.get(&gpu.target) {
                    Some(Answer::Yes) => Verdict(Answer::Yes, None),
                    Some(&answer @ Answer::No) => {
                        Verdict::because(answer, "it calls rocBLAS, which has none")
                    }
                    answer => {
                        Verdict::because(*answer.unwrap_or(&Answer::Unknown), "it calls rocBLAS")
                    }
                },
                (_, None) => Verdict(Answer::Yes, None),
                (Source::Bundles, Some(contents)) => in_bundles(library, contents, gpu),
                (Source::Compiler, _) => {
                    let known = self.compiler.entry(gpu.target.clone());
                    known.or_insert_with(|| compiles(children, gpu)).clone()
                }
            });
        let Verdict(answer, why) =
            verdicts.reduce(|worst, next| if next.0 > worst.0 { next } else { worst })?;
        if library == Library::Rocblas {
            self.rocblas.insert(gpu.target.clone(), answer);
        }
        // A library that only inherits another's lack adds no problem of its own.
        let problem = (why.as_ref()).filter(|why| answer == Answer::No && why.fix.is_some());
        let problem = problem.map(|why| why.problem(Severity::Warning, "", ""));
        let (gpu, detail) = (gpu.ordinal, why.map(|why| why.message));
        Some((
            Kernels {
                gpu,
                answer,
                detail,
            },
            problem,
        ))
    }
}

fn in_files(
    children: &Children,
    library: Library,
    contents: Option<&Contents>,
    gpu: &Gpu,
) -> Verdict {
    match children.ask(Question::KernelFiles(library, gpu.ordinal)) {
        Err(why) if why.cause == Cause::NoKernels => Verdict(Answer::No, Some(why)),
        Err(why) => Verdict(Answer::Unknown, Some(why)),
        Ok(()) if contents.is_some_and(|contents| contents.files.is_none()) => Verdict::because(
            Answer::Unknown,
            "its kernel files are laid out in an unknown way",
        ),
        Ok(()) => Verdict(Answer::Yes, None),
    }
}

fn compiles(children: &Children, gpu: &Gpu) -> Verdict {
    match children.ask(Question::Compiles(gpu.target.clone())) {
        Ok(()) => Verdict(Answer::Compiled, None),
        Err(why) if why.cause == Cause::Timeout => Verdict(Answer::Unknown, Some(why)),
        Err(mut why) => {
            let advice = format!(
                "reinstall hiprtc and comgr, from a release that knows {}",
                gpu.arch
            );
            why.message = format!("hiprtc cannot compile for {}: {}", gpu.arch, why.message);
            why.fix = Some(with_override(advice));
            Verdict(Answer::No, Some(why))
        }
    }
}

fn in_bundles(library: Library, contents: &Contents, gpu: &Gpu) -> Verdict {
    let Some(bundles) = &contents.bundles else {
        return Verdict::because(
            Answer::Unknown,
            "its file holds no offload bundles that can be read",
        );
    };
    let count = |fits: &dyn Fn(&str) -> bool| {
        let has = |bundle: &&Bundle| bundle.iter().any(|code| fits(code));
        bundles.iter().filter(has).count()
    };
    // Debian's HIP, unlike AMD's, falls back on the code of a GPU's relatives.
    let is_debian = contents.path.contains("-linux-gnu/");
    match count(&|code| runs_on(code, &gpu.target)) {
        all if all == bundles.len() => Verdict(Answer::Yes, None),
        0 if is_debian && count(&|code| is_relative(code, &gpu.arch)) != 0 => Verdict::because(
            Answer::Unknown,
            "it has a related GPU's, which Debian's HIP may run",
        ),
        0 => {
            let (name, target, built) = (
                &gpu.name,
                &gpu.target,
                contents.bundled_targets().join(", "),
            );
            let advice = format!("install a build of {library} that includes {}", gpu.arch);
            let why = Failure {
                cause: Cause::NoKernels,
                message: format!(
                    "{library} has no kernels for {name} ({target}): it was built for {built}"
                ),
                fix: Some(with_override(advice)),
            };
            Verdict(Answer::No, Some(why))
        }
        some => Verdict::because(
            Answer::Partly,
            format!("{some} of its {} bundles have them", bundles.len()),
        ),
    }
}

fn with_override(advice: String) -> String {
    match env::var_os("HSA_OVERRIDE_GFX_VERSION") {
        Some(_) => format!("unset HSA_OVERRIDE_GFX_VERSION, or {advice}"),
        None => advice,
    }
}

/// Whether code built for one target runs on a GPU of another.
fn runs_on(code: &str, gpu: &str) -> bool {
    code == PORTABLE || rocm::hip::interop::target_fit(code, gpu).is_some()
}

/// Whether two Radeons differ only in their last digit.
fn is_relative(code: &str, arch: &str) -> bool {
    let vega = |name| matches!(name, "gfx900" | "gfx902" | "gfx909" | "gfx90c");
    let code = code.split(':').next().unwrap_or_default();
    let are_navi = code.len() == 7 && arch.len() == 7;
    code != arch && (vega(code) && vega(arch) || are_navi && code.get(..6) == arch.get(..6))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_runs_on_its_own_processor_or_family_with_the_same_features() {
        for (code, fitting, other) in [
            ("gfx942", "gfx942:sramecc+:xnack-", "gfx950"),
            (
                "gfx90a:xnack+",
                "gfx90a:sramecc+:xnack+",
                "gfx90a:sramecc+:xnack-",
            ),
            ("gfx9-generic", "gfx906", "gfx90a"),
            ("gfx9-4-generic:xnack-", "gfx950:xnack-", "gfx950:xnack+"),
            ("gfx10-3-generic", "gfx1036", "gfx1010"),
            ("gfx11-generic", "gfx1151", "gfx1200"),
            ("gfx12-generic", "gfx1201", "gfx1250"),
        ] {
            assert!(runs_on(code, fitting) && !runs_on(code, other), "{code}");
        }
        assert!(runs_on(PORTABLE, "gfx1310"));
    }

    #[test]
    fn bundles_give_each_answer() {
        let answer = |folder: &str, bundles: Option<&[&str]>, arch: &str| {
            let split = |bundle: &&str| bundle.split(' ').map(str::to_owned).collect();
            let contents = Contents {
                path: format!("{folder}/librocrand.so.1"),
                bundles: bundles.map(|bundles| bundles.iter().map(split).collect()),
                ..Contents::default()
            };
            let gpu = Gpu {
                arch: arch.into(),
                target: arch.into(),
                ..Gpu::default()
            };
            in_bundles(Library::Rocrand, &contents, &gpu).0
        };
        let (amd, debian) = ("/opt/rocm/lib", "/usr/lib/x86_64-linux-gnu");
        let bundles = Some(&["gfx942 gfx1030", "gfx1030"][..]);
        assert_eq!(answer(amd, bundles, "gfx1030"), Answer::Yes);
        assert_eq!(answer(amd, bundles, "gfx942"), Answer::Partly);
        assert_eq!(answer(amd, bundles, "gfx1031"), Answer::No);
        assert_eq!(answer(debian, bundles, "gfx1031"), Answer::Unknown);
        assert_eq!(answer(debian, bundles, "gfx950"), Answer::No);
        assert_eq!(answer(amd, None, "gfx942"), Answer::Unknown);
    }
}
