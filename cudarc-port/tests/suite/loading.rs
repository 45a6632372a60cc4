//! What `Ptx` holds, and NVRTC's options.

use cudarc::driver::sys::CUresult;
use cudarc::nvrtc::{CompileError, CompileOptions, Ptx, compile_ptx, compile_ptx_with_opts};
use testkit::Outcome;

use crate::{assert_fails, kernel, run, stream};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        real_ptx_says_what_to_do,
        inline_ptx_says_what_to_do,
        other_binaries_are_refused,
        text_and_bytes_load_again,
        options_reach_the_compiler,
        the_last_setting_counts,
        an_edited_header_is_read_again,
        bad_options_are_named,
        messages_have_the_source_s_lines,
    ]
}

const PTX: &str =
    "//\n// by hand\n\n.version 8.0\n.target sm_80\n.address_size 64\n.entry kernel() { ret; }\n";
const STORE: &str = "extern \"C\" __global__ void kernel(int *data) { *data = VALUE; }";

fn with_options(source: &str, options: &[&str]) -> Result<Ptx, CompileError> {
    let options = options.iter().map(|&option| option.to_owned()).collect();
    compile_ptx_with_opts(
        source,
        CompileOptions {
            options,
            ..Default::default()
        },
    )
}

fn real_ptx_says_what_to_do() -> Outcome {
    let (stream, folder) = (stream()?, tempfile::tempdir()?);
    let path = folder.path().join("kernel.ptx");
    std::fs::write(&path, PTX)?;
    for ptx in [
        PTX.into(),
        Ptx::from_file(path),
        Ptx::from_binary(format!("{PTX}\0").into()),
    ] {
        let loaded = stream.context().load_module(ptx);
        assert_eq!(
            loaded.as_ref().unwrap_err().0,
            CUresult::CUDA_ERROR_INVALID_PTX
        );
        assert_fails(loaded, &["this is PTX", "compile_ptx"]);
    }
    assert_fails(compile_ptx(PTX), &["this is PTX"]);
    Ok(())
}

fn inline_ptx_says_what_to_do() -> Outcome {
    for keyword in ["asm", "asm volatile", "__asm__"] {
        let source = format!(
            "__global__ void k(unsigned *x) {{ {keyword}(\"mov.u32 %0, %%laneid;\" : \"=r\"(*x)); }}"
        );
        assert_fails(compile_ptx(source), &["inline PTX", "__HIP_PLATFORM_AMD__"]);
    }
    kernel(
        "",
        "int",
        "#ifndef __HIP_PLATFORM_AMD__\nasm(\"trap;\");\n#endif",
    )
    .map(drop)
}

fn other_binaries_are_refused() -> Outcome {
    let stream = stream()?;
    let load = |ptx| stream.context().load_module(ptx);
    let whole = kernel("", "int", "")?
        .as_bytes()
        .expect("it was compiled")
        .to_vec();
    assert_fails(
        load(Ptx::from_binary(whole[..100].to_vec())),
        &["INVALID_IMAGE", "cubin"],
    );
    assert_fails(
        load(Ptx::from_file("absent.ptx")),
        &["FILE_NOT_FOUND", "absent.ptx"],
    );
    assert_fails(
        load("// rocm-cudarc source 2\n// end\n".into()),
        &["another version"],
    );
    assert_fails(
        load(Ptx::from_binary(whole))?.load_function("absent"),
        &["NOT_FOUND", "\"kernel\""],
    );
    Ok(())
}

fn text_and_bytes_load_again() -> Outcome {
    let (ptx, folder) = (with_options(STORE, &["-DVALUE=42"])?, tempfile::tempdir()?);
    let bytes = ptx.as_bytes().expect("it was compiled");
    let [text, binary] = ["text", "binary"].map(|name| folder.path().join(name));
    std::fs::write(&text, ptx.to_src()).and(std::fs::write(&binary, bytes))?;
    let plain = STORE.replace("VALUE", "42").into();
    for again in [
        ptx.to_src().into(),
        Ptx::from_binary(bytes.to_vec()),
        Ptx::from_file(text),
        Ptx::from_file(binary),
        plain,
    ] {
        // SAFETY: the kernel writes 1 element.
        assert_eq!(unsafe { run(again, 1, &[0]) }?, [42]);
    }
    Ok(())
}

fn options_reach_the_compiler() -> Outcome {
    let folder = tempfile::Builder::new().prefix("a b;$c").tempdir()?;
    std::fs::write(
        folder.path().join("own.h"),
        "#include <stdint.h>\nWORD plain(WORD x) { return x + ONE * OTHER; }",
    )?;
    let options = CompileOptions {
        include_paths: vec![folder.path().display().to_string()],
        options: [
            "-D",
            "ONE=3",
            "-DWORD=int",
            "--define-macro=OTHER=(1 + 1)",
            "-DVALUE=plain(1)",
            "--pre-include=own.h",
            "-default-device",
            "--std=c++14",
            "--use_fast_math",
            "-lineinfo",
            "--extra-device-vectorization",
        ]
        .map(String::from)
        .into(),
        name: Some("../a name".into()),
        arch: Some("compute_75"),
        maxrregcount: Some(64),
        ftz: Some(true),
        ..Default::default()
    };
    assert_eq!(
        // SAFETY: the kernel writes 1 element.
        unsafe { run(compile_ptx_with_opts(STORE, options)?, 1, &[0]) }?,
        [7]
    );

    // The square is 1 + 2⁻¹¹ + 2⁻²⁴, whose last term is lost unless the sum is fused.
    let source = "extern \"C\" __global__ void kernel(float *x) { x[0] = x[0] * x[0] + x[1]; }";
    let data = [1.0 + 0.5f32.powi(12), -1.0 - 0.5f32.powi(11)];
    assert_eq!(
        // SAFETY: the kernel uses 2 elements.
        unsafe { run(with_options(source, &["-fmad=false"])?, 1, &data) }?[0],
        0.0
    );
    Ok(())
}

fn the_last_setting_counts() -> Outcome {
    let source = "extern \"C\" __global__ void kernel(float *x) { x[0] *= x[1]; }";
    let ptx = with_options(source, &["-I", "", "--ftz=true", "--ftz=false"])?;
    // SAFETY: the kernel uses 2 elements.
    let found = unsafe { run(ptx, 1, &[f32::MIN_POSITIVE, 0.5]) }?;
    assert_eq!(found[0], f32::MIN_POSITIVE / 2.0);
    Ok(())
}

fn an_edited_header_is_read_again() -> Outcome {
    let folder = tempfile::tempdir()?;
    let header = folder.path().join("value.h").display().to_string();
    for value in [1, 2] {
        std::fs::write(&header, format!("#define VALUE {value}\n"))?;
        for ptx in [
            with_options(STORE, &["--pre-include", &header])?,
            compile_ptx(format!("# include \"{header}\"\n{STORE}"))?,
        ] {
            // SAFETY: the kernel writes 1 element.
            assert_eq!(unsafe { run(ptx, 1, &[0]) }?, [value]);
        }
    }
    Ok(())
}

fn bad_options_are_named() -> Outcome {
    for (option, why) in [
        ("--dlto", "not one that the port knows"),
        ("--ftz=maybe", "neither true nor false"),
        ("-I", "needs a value"),
        ("-DA=1\n#error", "line break"),
        ("-D\nA", "line break"),
    ] {
        assert_fails(with_options(STORE, &[option]), &["INVALID_OPTION", why]);
    }
    assert_fails(compile_ptx("int a\0;"), &["NUL"]);
    Ok(())
}

fn messages_have_the_source_s_lines() -> Outcome {
    let options = CompileOptions {
        name: Some("mine.cu".into()),
        ..Default::default()
    };
    let text = compile_ptx_with_opts("\n\n__device__ int x = absent;", options)
        .unwrap_err()
        .to_string();
    assert!(
        text.contains("mine.cu:3:") || text.contains("mine.cu(3)"),
        "{text}"
    );
    Ok(())
}
