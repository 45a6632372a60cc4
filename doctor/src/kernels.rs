//! Whether a library has kernels for a GPU.

use std::collections::BTreeMap;
use std::env;

use rocm_core::{Fit, Packaging, Target};

use crate::bundles::Bundle;
use crate::child::Children;
use crate::library::{Library, Source};
use crate::probe::{Contents, Question};
use crate::report::{Answer, Cause, Failure, Gpu, Kernels, Problem, Severity};

const UNREADABLE: &str = "its file holds no offload bundles that can be read";

/// An answer, with its reason unless it needs none.
#[derive(Clone)]
struct Verdict(Answer, Option<Failure>);

impl Verdict {
    fn because(answer: Answer, why: impl ToString) -> Self {
        Self(answer, Some(Failure::new(Cause::NoKernels, why)))
    }
}

/// Finds the answers, once for each target.
#[derive(Default)]
pub(crate) struct KernelChecks {
    /// The answers so far, by target.
    compiler: BTreeMap<String, Verdict>,
    rocblas: BTreeMap<String, Answer>,
}

impl KernelChecks {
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
                (Source::Bundles, Some(contents)) => in_bundles(library, contents, gpu)
                    .unwrap_or_else(|| in_archives(children, library, gpu)),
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
        // A library that lacks kernels only because rocBLAS does adds no problem of its own.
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

/// AMD's packages after ROCm 7.2 keep a library's kernels in an archive for each GPU.
fn in_archives(children: &Children, library: Library, gpu: &Gpu) -> Verdict {
    match children.ask(Question::Archives(library, gpu.ordinal)) {
        Ok(true) => Verdict(Answer::Yes, None),
        Ok(false) => Verdict::because(Answer::Unknown, UNREADABLE),
        Err(why) if why.cause == Cause::NoKernels => Verdict(Answer::No, Some(why)),
        Err(why) => Verdict(Answer::Unknown, Some(why)),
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

/// It is `None` if the library's file has no bundles.
fn in_bundles(library: Library, contents: &Contents, gpu: &Gpu) -> Option<Verdict> {
    let bundles = contents.bundles.as_ref()?;
    let count = |least: Fit| {
        let fits = |code: &String| Target::new(code).fit(Target::new(&gpu.target)) >= least;
        let has = |bundle: &&Bundle| bundle.iter().any(fits);
        bundles.iter().filter(has).count()
    };
    Some(match count(Fit::Portable) {
        all if all == bundles.len() => Verdict(Answer::Yes, None),
        0 if count(Fit::Unknown) > count(Fit::Relative) => Verdict::because(
            Answer::Unknown,
            "it has code for a target that is not known here",
        ),
        0 if !contents.is_amds_build && count(Fit::Relative) != 0 => Verdict::because(
            Answer::Unknown,
            "it has a related GPU's, which a distribution's HIP may run",
        ),
        0 => {
            let (name, target, built) = (
                &gpu.name,
                &gpu.target,
                contents.bundled_targets().join(", "),
            );
            let advice = Packaging::current().kernels_advice(library.core(), &gpu.arch);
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
    })
}

fn with_override(advice: String) -> String {
    match env::var_os("HSA_OVERRIDE_GFX_VERSION") {
        Some(_) => format!("unset HSA_OVERRIDE_GFX_VERSION, or {advice}"),
        None => advice,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bundles_give_each_answer() {
        let answer = |is_amds_build, bundles: Option<&[&str]>, arch: &str| {
            let split = |bundle: &&str| bundle.split(' ').map(str::to_owned).collect();
            let contents = Contents {
                is_amds_build,
                bundles: bundles.map(|bundles| bundles.iter().map(split).collect()),
                ..Contents::default()
            };
            let gpu = Gpu {
                arch: arch.into(),
                target: arch.into(),
                ..Gpu::default()
            };
            in_bundles(Library::Rocrand, &contents, &gpu).unwrap().0
        };
        let (amd, debian) = (true, false);
        let bundles = Some(&["gfx942 gfx1030", "gfx1030"][..]);
        assert_eq!(answer(amd, bundles, "gfx1030"), Answer::Yes);
        assert_eq!(answer(amd, bundles, "gfx942"), Answer::Partly);
        assert_eq!(answer(amd, bundles, "gfx1031"), Answer::No);
        assert_eq!(answer(debian, bundles, "gfx1031"), Answer::Unknown);
        assert_eq!(answer(debian, bundles, "gfx950"), Answer::No);
        assert_eq!(answer(amd, Some(&["amdgcnspirv"]), "gfx1310"), Answer::Yes);
        assert_eq!(
            answer(amd, Some(&["gfx13-generic"]), "gfx1310"),
            Answer::Unknown
        );
    }
}
