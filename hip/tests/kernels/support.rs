//! What the tests share.

use hip::kernel::{Compiler, Function, In, LaunchConfig, Module, Out};
use hip::{Device, Element, Result, Stream};

pub(crate) const ADD: &str = r#"
    extern "C" __global__ void add(const float *x, const float *y, float *sum, unsigned n) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) sum[i] = x[i] + y[i];
    }"#;

pub(crate) type Add = Function<(In<f32>, In<f32>, Out<f32>, u32)>;

pub(crate) fn load_with(compiler: &Compiler, source: &str) -> Result<(Stream, Module)> {
    let device = Device::best()?;
    let code = compiler.compile(source, &device)?;
    // SAFETY: the code is what the compiler made.
    let module = unsafe { Module::load(&device, &code) }?;
    Ok((device.new_stream()?, module))
}

pub(crate) fn load(source: &str) -> Result<(Stream, Module)> {
    load_with(&Compiler::new(), source)
}

pub(crate) fn load_add() -> Result<(Stream, Add)> {
    let (stream, module) = load(ADD)?;
    Ok((stream, module.function("add")?))
}

/// Runs `source`'s kernel `test(T *)` on `values`, within which it must stay.
pub(crate) fn run<T: Element>(source: &str, config: LaunchConfig, values: &[T]) -> Result<Vec<T>> {
    let (stream, module) = load(source)?;
    let test = module.function::<(Out<T>,)>("test")?;
    let mut values = stream.upload(values)?;
    // SAFETY: each test gives its kernel enough values.
    unsafe { test.launch(&stream, config, (&mut values,)) }?;
    stream.download(&values)
}
