//! The examples that cannot run, as a manifest's `package.metadata.xtask` lists them.
//!
//! `needs-arguments` is a list of names. `skips.GPU` and `faults.GPU` map names to reasons, and hold
//! behind a runner only. As with tests, `--include-ignored` runs the faults.

use serde_json::Value;

use super::Options;
use crate::cargo::{list, text};

pub(crate) struct Examples(pub(super) Value);

impl Examples {
    pub(super) fn reason_to_skip(&self, name: &str, gpu: &str, options: &Options) -> Option<&str> {
        if list(&self.0["needs-arguments"]).iter().any(|it| it == name) {
            return Some("it needs arguments");
        }
        options.runner.as_ref()?;
        let listed = |table: &str| self.0[table][gpu][name].as_str();
        let with_faults = options.filter.iter().any(|it| it == "--include-ignored");
        listed("skips").or(listed("faults").filter(|_| !with_faults))
    }

    /// The GPU and the reason of each entry of `faults`.
    pub(crate) fn faults(&self) -> impl Iterator<Item = (&str, &str)> {
        let gpus = self.0["faults"].as_object().into_iter().flatten();
        gpus.flat_map(|(gpu, examples)| {
            let entries = examples.as_object().into_iter().flatten();
            entries.map(move |(_, reason)| (gpu.as_str(), text(reason)))
        })
    }
}

/// The architecture that a test program says it ran on. A package's tests precede its examples.
pub(super) fn gpu_named_in(output: &str) -> Option<&str> {
    let mut lines = output.lines();
    let named = lines.find_map(|line| line.strip_prefix("platform: amd ("))?;
    named.split([':', ')']).next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listed_examples_are_skipped_only_where_it_says() {
        let examples = Examples(serde_json::json!({
            "needs-arguments": ["a"],
            "skips": { "gfx942": { "b": "no kernels" } },
            "faults": { "gfx942": { "c": "a fault" } },
        }));
        let skipped = |output: &str, words: &[&str]| {
            let words = Vec::from_iter(words.iter().map(|&word| word.to_owned()));
            let (gpu, options) = (gpu_named_in(output), Options::parse(&words).unwrap());
            ["a", "b", "c"].map(|it| {
                examples
                    .reason_to_skip(it, gpu.unwrap(), &options)
                    .is_some()
            })
        };
        let gfx942 = "\nplatform: amd (gfx942:xnack-)\n";
        assert_eq!(skipped(gfx942, &[]), [true, false, false]);
        assert_eq!(skipped(gfx942, &["--runner=x"]), [true; 3]);
        let all = ["--runner=x", "--", "--include-ignored"];
        assert_eq!(skipped(gfx942, &all), [true, true, false]);
        let other = "platform: amd (gfx1201)";
        assert_eq!(skipped(other, &["--runner=x"]), [true, false, false]);
    }
}
