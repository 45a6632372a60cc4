//! Counting, hooking and failing calls.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use rocm_core::{Error, ErrorKind, Result};

use crate::lock;

const VARIABLE: &str = "ROCM_RS_CPU_FAIL";

static CALLS: Mutex<Calls> = Mutex::new(Calls {
    counts: BTreeMap::new(),
    hooks: BTreeMap::new(),
    plans: Vec::new(),
});

thread_local! {
    static OWN_CALLS: Cell<u64> = const { Cell::new(0) };
}

type Hook = Arc<dyn Fn() + Send + Sync>;

struct Calls {
    counts: BTreeMap<&'static str, u64>,
    hooks: BTreeMap<String, Hook>,
    plans: Vec<Plan>,
}

/// A failure that is due after `skip` more calls of `name`, or of any function.
struct Plan {
    name: Option<String>,
    skip: u64,
    failure: Injected,
}

/// How a call was told to fail.
#[derive(Clone, Copy)]
pub(crate) enum Injected {
    Code(i64),
    Unspecified,
}

/// Makes the `nth` call from now (0 is the next) of the C function `name` do nothing and return
/// the status `code`.
///
/// `ROCM_RS_CPU_FAIL=name:nth:code` does the same from the start of the process. Without
/// `:code`, the status is the library's for an internal error.
pub fn fail_call(name: &str, nth: u64, code: impl Into<i64>) {
    lock(&CALLS).plans.push(Plan {
        name: Some(name.to_owned()),
        skip: nth,
        failure: Injected::Code(code.into()),
    });
}

/// Makes the `nth` call from now (0 is the next) of any C function do nothing and return its
/// library's status for an internal error.
///
/// Functions that cannot fail, such as `hipGetLastError`, are passed over.
/// `ROCM_RS_CPU_FAIL=nth` does the same from the start of the process.
pub fn fail_any_call(nth: u64) {
    lock(&CALLS).plans.push(Plan {
        name: None,
        skip: nth,
        failure: Injected::Unspecified,
    });
}

/// Withdraws the failures that have not happened yet, and returns how many those were.
pub fn cancel_failures() -> usize {
    std::mem::take(&mut lock(&CALLS).plans).len()
}

/// How often the process has called the C function `name`.
pub fn calls(name: &str) -> u64 {
    lock(&CALLS).counts.get(name).copied().unwrap_or(0)
}

/// How many calls of C functions this thread has made. Memory that is dropped may be freed on
/// another one.
pub fn thread_calls() -> u64 {
    OWN_CALLS.get()
}

/// How many calls of C functions the process has made.
pub fn total_calls() -> u64 {
    lock(&CALLS).counts.values().sum()
}

pub(crate) fn all_calls() -> BTreeMap<&'static str, u64> {
    lock(&CALLS).counts.clone()
}

/// Runs `hook` at the start of every call of the C function `name`, in place of any earlier hook.
///
/// It runs on the calling thread with no lock held, so it can block or make calls of its own to
/// force an interleaving.
pub fn on_call(name: &str, hook: impl Fn() + Send + Sync + 'static) {
    let replaced = lock(&CALLS).hooks.insert(name.to_owned(), Arc::new(hook));
    // What the old hook captured may call HIP as it drops, so the lock is released first.
    drop(replaced);
}

/// Counts a call, runs its hook, and says whether it has to fail.
pub(crate) fn arrive(name: &'static str, can_fail: bool) -> Option<Injected> {
    OWN_CALLS.set(OWN_CALLS.get() + 1);
    let mut calls = lock(&CALLS);
    *calls.counts.entry(name).or_default() += 1;
    let hook = calls.hooks.get(name).cloned();
    let mut due = None;
    if can_fail && !calls.plans.is_empty() {
        calls.plans.retain_mut(|plan| {
            if plan.name.as_ref().is_some_and(|planned| planned != name) {
                return true;
            }
            if plan.skip == 0 {
                due = Some(plan.failure);
                return false;
            }
            plan.skip -= 1;
            true
        });
    }
    drop(calls);
    if let Some(hook) = hook {
        hook();
    }
    due
}

/// Plans the failure that the variable asks for, once.
pub(crate) fn read_variable() -> Result<()> {
    static OUTCOME: OnceLock<Result<()>> = OnceLock::new();
    let read = || {
        let text = std::env::var_os(VARIABLE).unwrap_or_default();
        let text = text.to_string_lossy();
        plan(&text).ok_or_else(|| {
            let message = format!("{VARIABLE} holds {text:?}, which names no call");
            Error::new(ErrorKind::InvalidArgument, message)
                .with_hint("give a call's number, or function:number:status as in hipMalloc:0:2")
        })
    };
    OUTCOME.get_or_init(read).clone()
}

fn plan(text: &str) -> Option<()> {
    match text.split(':').collect::<Vec<_>>()[..] {
        [""] => {}
        [nth] => fail_any_call(nth.parse().ok()?),
        [name, nth] => lock(&CALLS).plans.push(Plan {
            name: Some(name.to_owned()),
            skip: nth.parse().ok()?,
            failure: Injected::Unspecified,
        }),
        [name, nth, code] => fail_call(name, nth.parse().ok()?, code.parse::<i64>().ok()?),
        _ => return None,
    }
    Some(())
}
