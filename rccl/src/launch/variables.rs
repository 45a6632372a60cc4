//! Reading environment variables.

use std::fmt;
use std::str::FromStr;

use hip::Result;

use crate::invalid;

/// An environment, as a function from a name to its value.
pub(super) struct Variables<'a>(pub(super) &'a dyn Fn(&str) -> Option<String>);

/// A variable that is set. It is shown as `NAME=text`.
pub(super) struct Variable {
    pub(super) name: &'static str,
    pub(super) text: String,
}

impl Variables<'_> {
    /// The variable without the white space around its value, unless that leaves nothing.
    pub(super) fn get(&self, name: &'static str) -> Option<Variable> {
        let text = self.0(name)?.trim().to_owned();
        (!text.is_empty()).then_some(Variable { name, text })
    }

    /// Those of `names` that are set.
    pub(super) fn all(&self, names: &[&'static str]) -> impl Iterator<Item = Variable> {
        names.iter().filter_map(|name| self.get(name))
    }

    /// The first of `names` that is set.
    pub(super) fn first(&self, names: &[&'static str]) -> Option<Variable> {
        self.all(names).next()
    }

    /// Whether the first of `names` that is set holds `number`.
    pub(super) fn holds(&self, names: &[&'static str], number: usize) -> bool {
        self.first(names)
            .is_some_and(|variable| variable.text.parse() == Ok(number))
    }

    /// The first of `names` that holds anything but a number up to `most`.
    pub(super) fn above(&self, names: &[&'static str], most: i64) -> Option<Variable> {
        let is_within = |text: &str| text.parse().is_ok_and(|number: i64| number <= most);
        self.all(names).find(|variable| !is_within(&variable.text))
    }
}

impl Variable {
    pub(super) fn number<T: FromStr>(&self) -> Result<T> {
        let wrong = |_| self.wrong("which is out of range or no number");
        self.text.parse().map_err(wrong)
    }

    /// A rank or a number of processes.
    pub(super) fn count(&self) -> Result<usize> {
        self.number::<u32>().map(|count| count as usize)
    }

    /// The error for a value that makes no sense.
    pub(super) fn wrong(&self, why: &str) -> hip::Error {
        invalid(format_args!("{} holds {:?}, {why}", self.name, self.text))
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.text)
    }
}
