//! Agreement with the host conversions in HIP's headers. These need `hipcc` on the path, and no GPU.

use std::fs::{self, File};
use std::process::Command;

use lowp::{
    Element, F4E2M1, F6E2M3, F6E3M2, F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, Fp8, PackedVec,
};
use tempfile::TempDir;

use crate::support::random;

struct Hip {
    folder: TempDir,
    inputs: Vec<f32>,
}

fn output(command: &mut Command) -> Vec<u8> {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

impl Hip {
    /// Builds the program. The inputs hold every value, every tie, their neighbours, and more.
    fn new(bits: u32) -> Self {
        let folder = TempDir::new().unwrap();
        let edges = (0..1 << 16).flat_map(|high| [0, 1, 0xFFFF].map(|low| high << 16 | low));
        let inputs: Vec<_> = edges
            .chain(random().take(1 << 18))
            .map(f32::from_bits)
            .collect();
        let bytes: Vec<_> = inputs
            .iter()
            .flat_map(|value| value.to_ne_bytes())
            .collect();
        fs::write(folder.path().join("inputs"), bytes).unwrap();
        fs::write(
            folder.path().join("convert.cpp"),
            include_str!("hip_convert.cpp"),
        )
        .unwrap();
        // Naming a target keeps hipcc from looking for a GPU.
        let flags = [
            "--offload-host-only",
            "--offload-arch=gfx942",
            "-std=c++17",
            "convert.cpp",
            "-o",
            "convert",
        ];
        output(
            Command::new("hipcc")
                .current_dir(&folder)
                .arg(format!("-DBITS={bits}"))
                .args(flags),
        );
        Self { folder, inputs }
    }

    fn run(&self, interpretation: u8, mode: bool) -> Vec<u8> {
        output(
            Command::new(self.folder.path().join("convert"))
                .args([interpretation, mode.into()].map(|number| number.to_string()))
                .stdin(File::open(self.folder.path().join("inputs")).unwrap()),
        )
    }

    /// The inputs on which HIP differs, each with our element and HIP's.
    fn differences<E: Element>(&self, codes: Vec<u8>, ours: fn(f32) -> E) -> Vec<(f32, E, E)> {
        assert_eq!(codes.len(), self.inputs.len());
        let all = self
            .inputs
            .iter()
            .zip(codes)
            .map(|(&x, code)| (x, ours(x), E::from_bits(code)));
        all.filter(|(_, ours, theirs)| ours.to_bits() != theirs.to_bits())
            .collect()
    }

    fn check_narrow<E: Element>(&self, interpretation: u8) {
        let differences = self.differences(self.run(interpretation, false), E::from_f32);
        assert_eq!(differences.first(), None, "{}", E::FORMAT.name());
        let packed: PackedVec<E> = self.inputs.iter().map(|&x| E::from_f32(x)).collect();
        assert!(
            packed.as_bytes() == self.run(interpretation, true),
            "{} packs otherwise",
            E::FORMAT.name()
        );
    }

    fn check_fp8<E: Fp8>(&self, interpretation: u8) {
        for saturate in [true, false] {
            let ours = if saturate {
                E::from_f32
            } else {
                E::from_f32_unsaturated
            };
            let (mut overflows, mut tiny) = (0, 0);
            for (input, ours, theirs) in self.differences(self.run(interpretation, saturate), ours)
            {
                let (magnitude, max) = (ours.to_f32().abs(), E::FORMAT.max());
                if !saturate
                    && input.abs() > max
                    && magnitude == max
                    && !theirs.to_f32().is_finite()
                {
                    overflows += 1;
                } else if input.abs() < 2e-21 && magnitude == 0.0 && theirs.to_f32() != 0.0 {
                    tiny += 1;
                } else {
                    let codes = [ours, theirs].map(E::to_bits);
                    panic!(
                        "{} of {input:e}, saturate {saturate}: {codes:x?}",
                        E::FORMAT.name()
                    );
                }
            }
            println!(
                "{}, saturate {saturate}: of {} inputs, HIP overflows {overflows} before rounding, and makes {tiny} tiny ones non-zero",
                E::FORMAT.name(),
                self.inputs.len(),
            );
        }
    }
}

#[test]
#[ignore = "needs ROCm's headers"]
fn fp8_agrees_outside_two_known_differences() {
    let hip = Hip::new(8);
    hip.check_fp8::<F8E4M3>(0);
    hip.check_fp8::<F8E5M2>(1);
    hip.check_fp8::<F8E4M3Fnuz>(2);
    hip.check_fp8::<F8E5M2Fnuz>(3);
}

#[test]
#[ignore = "needs ROCm's headers"]
fn fp6_agrees() {
    let hip = Hip::new(6);
    hip.check_narrow::<F6E3M2>(0);
    hip.check_narrow::<F6E2M3>(1);
}

#[test]
#[ignore = "needs ROCm's headers"]
fn fp4_agrees() {
    Hip::new(4).check_narrow::<F4E2M1>(0);
}
