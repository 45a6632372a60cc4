//! Code objects that are damaged, or were never any.

use hip::kernel::{CodeObject, Compiler, In, LaunchConfig, Module, Out};
use hip::{Device, ErrorKind};
use proptest::prelude::*;
use testkit::{Outcome, Test, assert_error, property, tests};

use crate::support::ADD;

pub(crate) fn tests() -> Vec<Test> {
    tests![
        other_files_are_refused,
        every_truncation_is_refused,
        damage_never_panics,
        a_bundle_gives_the_best_image,
        cpu_only(code_that_cannot_be_read_still_runs),
    ]
}

fn compiled() -> hip::Result<Vec<u8>> {
    let code = Compiler::new().compile(ADD, &Device::best()?)?;
    Ok(code.as_bytes().to_vec())
}

/// An offload bundle of a host entry, as hipcc writes one, and then `images`.
fn bundle(images: &[&[u8]]) -> Vec<u8> {
    let number = |value: usize| (value as u64).to_le_bytes();
    let mut header = [b"__CLANG_OFFLOAD_BUNDLE__", &number(images.len() + 1)[..]].concat();
    let devices = images
        .iter()
        .map(|image| ("hipv4-amdgcn-amd-amdhsa--", *image));
    let mut body = Vec::new();
    for (id, image) in [("host-x86_64-", &[][..])].into_iter().chain(devices) {
        body.resize(body.len().next_multiple_of(4096), 0);
        header.extend(
            [4096 + body.len(), image.len(), id.len()]
                .map(number)
                .concat(),
        );
        header.extend(id.bytes());
        body.extend(image);
    }
    header.resize(4096, 0);
    [header, body].concat()
}

fn other_files_are_refused() -> Outcome {
    let program = std::fs::read(std::env::current_exe()?)?;
    let endless = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &[0xff; 64]].concat();
    let compressed = [&b"CCOB\x03\0\x01\0"[..], &[0xff; 64]].concat();
    for bytes in [
        vec![],
        ADD.into(),
        program,
        endless,
        compressed,
        bundle(&[]),
    ] {
        let refused = CodeObject::from_bytes(bytes);
        assert_error(refused, ErrorKind::InvalidArgument, &["not a usable code"]);
    }
    Ok(())
}

fn every_truncation_is_refused() -> Outcome {
    let image = compiled()?;
    for whole in [bundle(&[&image]), image] {
        CodeObject::from_bytes(whole.clone())?;
        for length in (0..whole.len()).rev().step_by(7) {
            let cut = CodeObject::from_bytes(&whole[..length]);
            assert!(cut.is_err(), "{length} of {} bytes", whole.len());
        }
    }
    Ok(())
}

fn damage_never_panics() -> Outcome {
    let image = compiled()?;
    let note = image.windows(7).position(|bytes| bytes == b"AMDGPU\0");
    let note = note.ok_or("the image has no metadata")?;
    let whole = bundle(&[&image]);
    // The parts that are parsed: the bundle's header, the ELF headers, the note and the end.
    let place = prop_oneof![
        24..150usize,
        4096..4096 + 256usize,
        4096 + note - 12..4096 + note + 300,
        whole.len() - 1024..whole.len(),
    ];
    let byte = prop_oneof![any::<u8>(), Just(0xff), Just(0xdd)];
    let changes = prop::collection::vec((place, byte), 1..20);
    property(2000, changes, |changes| {
        let mut damaged = whole.clone();
        changes.iter().for_each(|&(at, byte)| damaged[at] = byte);
        if let Err(error) = CodeObject::from_bytes(damaged) {
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        }
        Ok(())
    })
}

fn a_bundle_gives_the_best_image() -> Outcome {
    let device = Device::best()?;
    let (other, _) = crate::compile::foreign_code()?;
    let bytes = bundle(&[other.as_bytes(), &compiled()?, other.as_bytes()]);
    let code = CodeObject::from_bytes(bytes)?;
    assert_eq!(code.targets().nth(1), Some(&*device.properties().target));
    // SAFETY: each image is what the compiler made.
    unsafe { Module::load(&device, &code) }?.raw_function("add")?;
    Ok(())
}

/// As if a later compiler had renamed a key of the metadata.
fn code_that_cannot_be_read_still_runs() -> Outcome {
    let (stream, mut bytes) = (Device::best()?.new_stream()?, compiled()?);
    let key = bytes
        .windows(14)
        .position(|bytes| bytes == b"amdhsa.kernels");
    bytes[key.ok_or("the image lists no kernels")?] = b'A';
    let code = CodeObject::from_bytes(bytes)?;
    assert_eq!(code.kernels().count(), 0);
    // SAFETY: the CPU device does not read that key.
    let module = unsafe { Module::load(&stream.device(), &code) }?;
    assert_error(
        module.raw_function("sum"),
        ErrorKind::InvalidArgument,
        &["sum"],
    );

    let add = module.function::<(In<f32>, In<f32>, Out<f32>, u32)>("add")?;
    assert!(!add.untyped().is_described());
    let (x, mut y) = (stream.upload(&[2.0f32])?, stream.zeros(1)?);
    // SAFETY: that is the kernel's signature, and each buffer has one element.
    unsafe { add.launch(&stream, LaunchConfig::for_elements(1), (&x, &x, &mut y, 1)) }?;
    assert_eq!(stream.download(&y)?, [4.0]);
    Ok(())
}
