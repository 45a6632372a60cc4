//! Giving CUDA C++ to hiprtc.

use cuda_dialect::{CAPABILITY, Source, headers, is_amd, options};
use hip::kernel::{CodeObject, Compiler};

fn with_headers(
    compiler: Compiler,
    headers: impl Iterator<Item = (String, impl Into<String>)>,
) -> Compiler {
    headers.fold(compiler, |it, (name, text)| it.header(name, text))
}

/// Compiles `source` for `target`. Messages call it `name`, or else by its file's name.
pub(crate) fn compile(
    source: &Source,
    name: Option<&str>,
    target: &str,
) -> hip::Result<CodeObject> {
    let options = options::translate(&source.options)?;
    // hiprtc writes the source to a file of its name.
    let plain = |c: char| {
        if c.is_ascii_alphanumeric() || "._-".contains(c) {
            c
        } else {
            '_'
        }
    };
    let name = name.or(source.file.as_deref()).unwrap_or("kernel");
    let stem = String::from_iter(name.trim_end_matches(".cu").chars().map(plain).take(200));
    let mut compiler = Compiler::new().file_name(format!("{stem}.cu"));
    compiler = with_headers(compiler, source.headers.iter().cloned());

    // nvcc has the standard headers, and includes `math.h` unasked.
    let (text, is_for_nvcc) = (&source.text, source.file.is_some());
    if is_for_nvcc || is_amd(target) {
        compiler = with_headers(compiler, headers::standard());
    }
    let first = if is_for_nvcc {
        "#include \"math.h\"\n"
    } else {
        ""
    };
    if !is_amd(target) {
        let text = format!("{first}#line 1\n{text}");
        return compiler.options(options.nvrtc).compile_for(&text, target);
    }
    let (major, minor) = CAPABILITY;
    let text = format!(
        "#define __CUDA_ARCH__ {major}{minor}0\n#include \"cudarc/prelude.h\"\n{first}{}{}#line 1\n\
         {text}\n#ifdef CUDARC_END\nCUDARC_END\n#endif\n",
        options.macros, options.preamble
    );
    with_headers(compiler, headers::of_cuda())
        .options(headers::options())
        .options(options.clang)
        .compile_for(&text, target)
}
