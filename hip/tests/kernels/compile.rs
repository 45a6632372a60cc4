//! Compiling, and loading what was compiled.

use hip::kernel::{CodeObject, Compiler, In, LaunchConfig, Module, Out, ParameterKind};
use hip::{Device, ErrorKind, Result};
use testkit::{Outcome, Test, assert_error, tests};

use crate::support::{ADD, load, load_with};

pub(crate) fn tests() -> Vec<Test> {
    tests![
        options_and_headers,
        errors_carry_the_log,
        warnings_are_kept,
        bad_text_is_refused,
        included_files_are_read_each_time,
        isolated(for_named_amd_targets),
        from_bytes_and_files,
        wrong_architecture,
        an_override_is_named.env("HSA_OVERRIDE_GFX_VERSION", "9.4.2"),
        wrong_signatures,
        missing_kernel,
        cpu_only(no_host_compiler).env("CXX", "no-such-compiler"),
    ]
}

/// What `source`'s kernel `test(int *)` stores.
fn result_of(compiler: &Compiler, source: &str) -> Result<i32> {
    let (stream, module) = load_with(compiler, source)?;
    let (test, mut out) = (module.function::<(Out<i32>,)>("test")?, stream.zeros(1)?);
    // SAFETY: the kernel stores one element.
    unsafe { test.launch(&stream, LaunchConfig::new(1, 1), (&mut out,)) }?;
    Ok(stream.download(&out)?[0])
}

fn options_and_headers() -> Outcome {
    let source = r#"#include "terms.h"
        #include <stdint.h>
        extern "C" __global__ void test(int32_t *out) { *out = FIRST + second + sizeof TEXT; }"#;
    let compiler = Compiler::new()
        .options(["-O2", "-std=c++17", "-ffp-contract=off"])
        .define("FIRST", "(1 + 99)")
        .define("TEXT", "\"$HOME;`x`\"")
        .header("terms.h", "constexpr int second = 2000;");
    assert_eq!(result_of(&compiler, source)?, 2110);
    let changed = compiler.header("terms.h", "constexpr int second = 3000;");
    assert_eq!(result_of(&changed, source)?, 3110);
    Ok(())
}

fn errors_carry_the_log() -> Outcome {
    let device = Device::best()?;
    let compiler = Compiler::new().file_name("broken.hip");
    let broken = compiler.compile("\n\n__global__ void f() { undeclared_name(); }", &device);
    let text = broken.as_ref().unwrap_err().to_string();
    assert!(text.contains("hip:3:") || text.contains("hip(3)"), "{text}");
    assert_error(
        broken,
        ErrorKind::Compile,
        &["broken.hip", "undeclared_name"],
    );
    let option = Compiler::new()
        .option("--no-such-option")
        .compile(ADD, &device);
    assert_error(option, ErrorKind::Compile, &["no-such-option"]);
    let name = Compiler::new().name("no_such_kernel").compile(ADD, &device);
    assert_error(name, ErrorKind::Compile, &["no_such_kernel"]);
    let target = Compiler::new().compile_for(ADD, "gfx0");
    assert_error(target, ErrorKind::Compile, &["gfx0"]);
    Ok(())
}

fn warnings_are_kept() -> Outcome {
    let source = format!("#warning mind the gap\n{ADD}");
    let code = Compiler::new().compile(&source, &Device::best()?)?;
    assert!(code.log().contains("mind the gap"), "{}", code.log());
    assert_eq!(Compiler::new().compile(ADD, &Device::best()?)?.log(), "");
    Ok(())
}

fn bad_text_is_refused() -> Outcome {
    let new = Compiler::new;
    for (compiler, source, target, cause) in [
        (new(), "a\0b", "gfx942", "source has a NUL at byte 1"),
        (new().option("-D\0"), ADD, "gfx942", "option has a NUL"),
        (new(), ADD, "gfx942 -O0", "not a target"),
        (new(), ADD, "", "not a target"),
        (new().name(" "), ADD, "gfx942", "empty"),
        (new().header("../up.h", ""), ADD, "gfx942", "../up.h"),
        (new().file_name("/top.hip"), ADD, "gfx942", "/top.hip"),
    ] {
        let refused = compiler.compile_for(source, target);
        assert_error(refused, ErrorKind::InvalidArgument, &[cause]);
    }
    Ok(())
}

fn included_files_are_read_each_time() -> Outcome {
    let folder = tempfile::tempdir()?;
    let header = folder.path().join("value.h");
    let searching = Compiler::new().option(format!("-I{}", folder.path().display()));
    let kernel = "extern \"C\" __global__ void test(int *x) { *x = VALUE; }";
    for value in [1, 2] {
        std::fs::write(&header, format!("#define VALUE {value}\n"))?;
        let source = format!("#include <value.h>\n{kernel}");
        assert_eq!(result_of(&searching, &source)?, value);
        let source = format!(
            "/* Its path. */ #include \"{}\"\n{kernel}",
            header.display()
        );
        assert_eq!(result_of(&Compiler::new(), &source)?, value);
    }
    Ok(())
}

/// It needs no GPU.
fn for_named_amd_targets() -> Outcome {
    for target in ["gfx942", "gfx950:sramecc+:xnack-", "gfx1201"] {
        let code = Compiler::new().compile_for(ADD, target)?;
        assert!(code.targets().eq([target]) && code.kernels().eq(["add"]));
    }
    Ok(())
}

fn load_code(code: &CodeObject) -> Result<Module> {
    // SAFETY: the tests pass a compiler's output.
    unsafe { Module::load(&Device::best()?, code) }
}

fn from_bytes_and_files() -> Outcome {
    let code = Compiler::new().compile(ADD, &Device::best()?)?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("add.co");
    assert_error(CodeObject::from_file(&path), ErrorKind::Io, &["add.co"]);
    std::fs::write(&path, code.as_bytes())?;
    let module = load_code(&CodeObject::from_file(&path)?)?;
    let add = module.raw_function("add")?;
    let parameters = add.parameters().iter().map(|p| (p.kind, p.size));
    let pointer = (ParameterKind::Pointer, 8);
    assert!(parameters.eq([pointer, pointer, pointer, (ParameterKind::Value, 4)]));
    Ok(())
}

/// Code for another GPU of the same vendor, and its target.
pub(crate) fn foreign_code() -> Result<(CodeObject, &'static str)> {
    let target = match Device::best()?.properties().arch.as_str() {
        "gfx90a" => "gfx942",
        "sm_80" => "sm_90",
        arch if arch.starts_with("gfx") => "gfx90a",
        _ => "sm_80",
    };
    Ok((Compiler::new().compile_for(ADD, target)?, target))
}

fn wrong_architecture() -> Outcome {
    let ((code, target), device) = (foreign_code()?, Device::best()?);
    let words = [target, &device.properties().arch];
    assert_error(load_code(&code), ErrorKind::MissingKernels, &words);
    Ok(())
}

fn an_override_is_named() -> Outcome {
    let words = ["HSA_OVERRIDE_GFX_VERSION=9.4.2"];
    let loaded = load_code(&foreign_code()?.0);
    assert_error(loaded, ErrorKind::MissingKernels, &words);
    Ok(())
}

fn wrong_signatures() -> Outcome {
    let (_, module) = load(ADD)?;
    let check = |result: Result<()>, why| {
        let words = ["add(pointer, pointer, pointer, 4-byte value)", why];
        assert_error(result, ErrorKind::InvalidArgument, &words);
    };
    type X = In<f32>;
    let short = module.function::<(X, X, X)>("add");
    check(short.map(drop), "it has 4 parameters, not 3");
    let long = module.function::<(X, X, X, u32, u32)>("add");
    check(long.map(drop), "it has 4 parameters, not 5");
    let wide = module.function::<(X, X, X, usize)>("add");
    check(
        wide.map(drop),
        "parameter 4 has the kind 4-byte value, not 8-byte value",
    );
    let integer = module.function::<(X, u64, X, u32)>("add");
    check(
        integer.map(drop),
        "parameter 2 has the kind pointer, not 8-byte value",
    );
    Ok(())
}

fn missing_kernel() -> Outcome {
    let missing = load(ADD)?.1.raw_function("subtract");
    assert_error(missing, ErrorKind::InvalidArgument, &["subtract", "add"]);
    Ok(())
}

fn no_host_compiler() -> Outcome {
    let words = ["no-such-compiler", "install g++", "CXX"];
    assert_error(load(ADD), ErrorKind::Compile, &words);
    Ok(())
}
