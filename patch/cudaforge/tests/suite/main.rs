//! What `build_ptx` stores for the files that users have. `patch/sample` runs what it builds.

use std::fs;
use std::process::Command;

use cuda_dialect::Source;
use cudaforge::{Error, KernelBuilder};
use tempfile::TempDir;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// A folder, whose name is a pattern, with these files, and a build of all that it holds.
fn project(files: &[(&str, &[u8])]) -> Outcome<(TempDir, KernelBuilder)> {
    let folder = TempDir::with_prefix("a [b]*")?;
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, bytes)?;
    }
    let build = KernelBuilder::new()
        .source_dir(folder.path())
        .out_dir(folder.path().join("out"));
    Ok((folder, build))
}

/// What is stored for `k.cu`.
fn stored(folder: &TempDir, build: KernelBuilder) -> Outcome<Source> {
    build.build_ptx()?;
    Ok(Source::parse(&fs::read_to_string(
        folder.path().join("out/k.ptx"),
    )?)?)
}

#[test]
fn headers_are_gathered_once_and_before_their_users() -> Outcome {
    let (folder, build) = project(&[
        ("k.cu", b"#include \"a/x.h\"\n#  include <x.h> // far\n// #include \"no.h\"\n#include \"cuda_fp16.h\""),
        ("a/x.h", b"#include \"../b/x.h\"\n#include \"x.h\""),
        ("b/x.h", b"inner"),
        ("no.h", b"unused"),
    ])?;
    let source = stored(&folder, build.include_path(folder.path().join("b")))?;
    let headers = [
        ("1_x.h", "inner"),
        ("0_x.h", "#include \"1_x.h\"\n#include \"0_x.h\""),
    ];
    assert_eq!(
        source.headers,
        headers.map(|(name, text)| (name.into(), text.into()))
    );
    assert!(source.text.ends_with(
        "\"0_x.h\"\n#  include \"1_x.h\" // far\n// #include \"no.h\"\n#include <cuda_fp16.h>"
    ));
    Ok(())
}

#[test]
fn files_from_windows_give_the_same_source() -> Outcome {
    let clean = "#define A \\\n 1 // é\n#include \"h.h\"\n";
    let read = |bytes: &[u8]| {
        let (folder, build) = project(&[("k.cu", bytes), ("h.h", b"text"), ("._k.cu", b"\0\x05")])?;
        stored(&folder, build)
    };
    let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let wide = Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(read(marked.as_bytes())?, read(clean.as_bytes())?);
    assert_eq!(read(&wide)?, read(clean.as_bytes())?);
    assert_eq!(read(b"// \xe9\n#include \"h.h\"")?.headers.len(), 1);
    Ok(())
}

#[test]
fn only_arguments_with_a_meaning_stay() -> Outcome {
    let (folder, build) = project(&[("k.cu", b""), ("inc/first.h", b"early")])?;
    let build = build
        .args(
            "-O3 -Xcompiler -fPIC -D A=1 -gencode arch=compute_80,code=sm_80 -UB --use_fast_math"
                .split(' '),
        )
        .args([
            "-include",
            "first.h",
            "-I",
            &folder.path().join("inc").to_string_lossy(),
        ]);
    let source = stored(&folder, build)?;
    assert_eq!(
        source.options,
        [
            "--define-macro=A=1",
            "--undefine-macro=B",
            "--use_fast_math"
        ]
    );
    assert_eq!(source.headers[0].1, "early");
    Ok(())
}

#[test]
fn each_file_that_is_not_excluded_has_a_constant() -> Outcome {
    let names = ["k.cu", "deep/my-op.cu", "moe_x.cu", "tests/t.cu", "h.cuh"];
    let (folder, build) = project(&names.map(|name| (name, &b""[..])))?;
    let list = folder.path().join("ptx.rs");
    build
        .exclude(&["moe_*.cu", "tests/*"])
        .build_ptx()?
        .write(&list)?;
    let list = fs::read_to_string(list)?;
    assert!(
        list.lines()
            .map(|line| line.split([' ', ':']).nth(2))
            .eq([Some("MY_OP"), Some("K")]),
        "{list}"
    );
    Ok(())
}

#[test]
fn bad_input_is_named_and_nothing_is_written() -> Outcome {
    let (folder, build) = project(&[("a/k.cu", b""), ("b/k.cu", b"")])?;
    let error = build.build_ptx().unwrap_err().to_string();
    assert!(
        error.contains("a/k.cu") && error.contains("b/k.cu"),
        "{error}"
    );
    let absent = build.source_files(["absent.cu"]).build_ptx();
    assert!(matches!(absent, Err(Error::SourcePathNotFound(path)) if path.ends_with("absent.cu")));
    assert!(!folder.path().join("out").exists());
    Ok(())
}

#[test]
fn headers_come_from_git() -> Outcome {
    let (folder, build) = project(&[
        ("k.cu", b"#include <far.h>"),
        ("repo/include/far.h", b"fetched"),
    ])?;
    let repo = folder.path().join("repo");
    for words in [
        "init",
        "add .",
        "-c user.name=a -c user.email=a commit --no-gpg-sign -m a",
    ] {
        let ran = Command::new("git")
            .args(words.split(' '))
            .current_dir(&repo)
            .output()?;
        assert!(ran.status.success(), "{ran:?}");
    }
    let with = |commit| {
        build.clone().with_git_dependency(
            "far",
            &repo.to_string_lossy(),
            commit,
            vec!["include"],
            vec![],
            false,
        )
    };
    assert!(matches!(
        with("absent").build_ptx(),
        Err(Error::GitOperationFailed(_))
    ));
    assert_eq!(stored(&folder, with("HEAD"))?.headers[0].1, "fetched");
    Ok(())
}
