use std::ffi::c_int;

use super::{HIP, ROCBLAS, assert_error, assert_found_in, mapped, on_machine, scenario};
use crate::ErrorKind::{LibraryNotFound, MissingSymbol, UnsupportedVersion};
use crate::Library::{Hip, Hiprtc, Rocblas};
use crate::{Function, is_exiting, platform, resolved_symbols};

#[test]
fn a_copy_that_the_host_loaded_wins() {
    scenario(
        |m| {
            m.library("named/lib", HIP)
                .library("named/lib", ROCBLAS)
                .env_path("ROCM_PATH", &["named"]);
            m.library("host", HIP).library("host", ROCBLAS)
        },
        || {
            // SAFETY: the library is empty.
            let hosts = unsafe { libloading::Library::new(on_machine("host").join(HIP)) }.unwrap();
            assert_found_in(Rocblas, "host");
            hosts.close().unwrap();
            assert_eq!(mapped("amdhip"), [on_machine("host").join(HIP)]);
        },
    );
}

#[test]
fn hip_7_is_not_loaded_beside_hip_6() {
    scenario(
        |m| {
            m.library("opt/rocm/lib", HIP)
                .library("host", "libamdhip64.so.6");
            m.env_path("LD_PRELOAD", &["host/libamdhip64.so.6"])
        },
        || {
            drop(assert_error(
                Hip.locate(),
                UnsupportedVersion,
                &["already loaded", ".so.6", HIP],
            ))
        },
    );
}

#[test]
fn dependencies_come_from_the_same_install() {
    const HSA: &str = "libhsa-runtime64.so.1";
    const COMGR: &str = "libamd_comgr.so.3";
    scenario(
        |m| {
            for folder in ["named/lib", "other"] {
                m.library(folder, HSA)
                    .library(folder, COMGR)
                    .library(folder, "libhiprtc.so.7");
                m.compile(
                    &format!("{folder}/{HIP}"),
                    HIP,
                    "",
                    &[&format!("{folder}/{HSA}")],
                );
            }
            m.env_path("ROCM_PATH", &["named"])
                .env_path("LD_LIBRARY_PATH", &["other"])
        },
        || {
            assert_found_in(Hiprtc, "named/lib");
            assert_found_in(Hip, "named/lib");
            // SAFETY: the library is empty. HIP opens it by this bare name.
            let _comgr = unsafe { libloading::Library::new(COMGR) }.unwrap();
            for soname in [HSA, COMGR] {
                assert_eq!(mapped(soname), [on_machine("named/lib").join(soname)]);
            }
        },
    );
}

#[test]
fn a_library_that_will_not_open_gives_the_cause() {
    scenario(
        |m| {
            m.library("lost", "liblost.so.1")
                .library("usr/lib", HIP)
                .file("usr/lib/libhiprtc.so.7", "text");
            m.compile(
                "usr/lib/librocblas.so.5",
                ROCBLAS,
                "",
                &["lost/liblost.so.1"],
            )
        },
        || {
            assert_error(
                Rocblas.locate(),
                LibraryNotFound,
                &["cannot open rocBLAS", "liblost.so.1"],
            );
            assert_error(
                Hiprtc.locate(),
                LibraryNotFound,
                &["cannot open hiprtc", "reinstall"],
            );
        },
    );
}

#[test]
fn a_missing_symbol_fails_alone() {
    let function = |name, since| {
        // SAFETY: the only one of these that exists has this signature.
        unsafe { Function::<unsafe extern "C" fn() -> c_int>::new(Hip, name, since) }
    };
    scenario(
        |m| {
            m.compile(
                "usr/lib/libamdhip64.so.7",
                HIP,
                "int old(void) { return 7; }",
                &[],
            )
        },
        || {
            assert_error(
                function("newer", Some("7.2")).get(),
                MissingSymbol,
                &["newer", "ROCm 7.2", HIP],
            );
            assert_error(
                function("omitted", None).get(),
                MissingSymbol,
                &["omitted", "ROCm 7.0"],
            );
            // SAFETY: it only returns a number.
            assert_eq!(unsafe { function("old", None).get().unwrap()() }, 7);
            assert_eq!(resolved_symbols(), [(Hip, "old")]);
            assert_eq!(
                platform::library_path(Hip).unwrap(),
                Some(on_machine("usr/lib").join(HIP))
            );
        },
    );
}

#[test]
fn exit_is_noticed_before_a_library_tears_down() {
    const SOURCE: &str = "
        #include <stdlib.h>
        #include <unistd.h>
        static _Bool (*is_exiting)(void);
        static void tear_down(void) { if (!is_exiting()) _exit(1); }
        __attribute__((constructor)) static void set_up(void) { atexit(tear_down); }
        void watch(_Bool (*function)(void)) { is_exiting = function; }";
    extern "C" fn exiting() -> bool {
        is_exiting()
    }
    // SAFETY: that is its signature in `SOURCE`.
    static WATCH: Function<unsafe extern "C" fn(extern "C" fn() -> bool)> =
        unsafe { Function::new(Rocblas, "watch", None) };
    scenario(
        |m| {
            m.library("usr/lib", HIP)
                .compile("usr/lib/librocblas.so.5", ROCBLAS, SOURCE, &[])
        },
        || {
            // SAFETY: it only stores the pointer.
            unsafe { WATCH.get().unwrap()(exiting) };
            assert!(!is_exiting());
        },
    );
}
