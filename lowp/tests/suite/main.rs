//! Tests of the public interface.

#![cfg(feature = "std")]

/// Calls a generic function once for each type of a family.
macro_rules! for_each {
    (fp8, $test:ident $arguments:tt) => {
        for_each!([F8E4M3 F8E5M2 F8E4M3Fnuz F8E5M2Fnuz], $test $arguments)
    };
    (mx, $test:ident $arguments:tt) => {
        for_each!([F8E4M3 F8E5M2 F6E2M3 F6E3M2 F4E2M1 MxInt8], $test $arguments)
    };
    (element, $test:ident $arguments:tt) => {{
        for_each!(mx, $test $arguments);
        for_each!([F8E4M3Fnuz F8E5M2Fnuz], $test $arguments)
    }};
    ([$($name:ident)*], $test:ident $arguments:tt) => {{
        $($test::<lowp::$name> $arguments;)*
    }};
}

mod features;
mod flavors;
mod fuzzing;
mod hip;
mod mx;
mod packing;
mod scalar;
mod slices;
mod support;
mod sweep;
mod tables;
