//! The results file, which `cargo xtask bench` reads.
//!
//! It has tab-separated fields, and the first says what a line is:
//!
//! - `rocm-bench`, and the format's version;
//! - `note` or `skipped`, a subject, and a text;
//! - `time`, a title, a rival, its median seconds, the median and both quartiles of its ratio to
//!   that title's first rival within a round, and the target for that ratio or `-`.
//!
//! Titles that agree up to a colon are cases of one figure.

use std::cell::RefCell;
use std::fmt::Display;

#[derive(Default)]
pub(crate) struct Results(RefCell<String>);

fn quartiles(values: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarters| values[values.len() * quarters / 4])
}

impl Results {
    /// Records each rival's seconds in each round. `target` is for the second.
    pub(crate) fn record(
        &self,
        title: &str,
        target: Option<f64>,
        names: &[&str],
        times: &[Vec<f64>],
    ) {
        println!("{title}");
        for (index, (name, own)) in names.iter().zip(times).enumerate() {
            let [_, seconds, _] = quartiles(own.iter().copied());
            let [low, ratio, high] = quartiles(own.iter().zip(&times[0]).map(|(a, b)| a / b));
            let micros = seconds * 1e6;
            println!("  {name:<28}{micros:>12.4} us{ratio:>9.3}x  ({low:.3} to {high:.3})");
            let target = target.filter(|_| index == 1);
            let target = target.map_or("-".into(), |ratio| format!("{ratio:.4}"));
            *self.0.borrow_mut() += &format!(
                "time\t{title}\t{name}\t{seconds:.4e}\t{ratio:.4}\t{low:.4}\t{high:.4}\t{target}\n"
            );
        }
    }

    /// Records what the figures were measured with.
    pub(crate) fn note(&self, subject: &str, text: impl Display) {
        self.text("note", subject, &text);
    }

    pub(crate) fn skip(&self, subject: &str, reason: impl Display) {
        self.text("skipped", subject, &reason);
    }

    fn text(&self, kind: &str, subject: &str, text: &dyn Display) {
        let text = text.to_string().replace(char::is_control, " ");
        println!("{kind}: {subject}: {text}");
        *self.0.borrow_mut() += &format!("{kind}\t{subject}\t{text}\n");
    }

    pub(crate) fn contents(&self) -> String {
        format!("rocm-bench\t1\n{}", self.0.borrow())
    }
}
