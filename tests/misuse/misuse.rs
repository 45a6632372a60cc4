//! Each function in `cases/` is a misuse, and has its error in the snapshot beside it.
//!
//! `TRYBUILD=overwrite cargo test -p rocm-misuse` rewrites the snapshots.

#![cfg(unix)]

#[test]
fn misuses_do_not_compile() {
    let wrapper = concat!(env!("CARGO_MANIFEST_DIR"), "/short-errors");
    // SAFETY: this is the program's only test, so no other thread uses the environment.
    unsafe { std::env::set_var("RUSTC_WORKSPACE_WRAPPER", wrapper) };
    let cases = trybuild::TestCases::new();
    // With no passing case trybuild only runs `cargo check`, which instantiates no functions.
    cases.pass("control.rs");
    cases.compile_fail("cases/*.rs");
}
