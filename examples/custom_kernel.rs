//! Compiles a tiled matrix transpose at run time, launches it, and checks it on the host.
//!
//! `--large` transposes 8192 x 8191 elements. Only loading and launching need `unsafe`.

use rocm::hip::Device;
use rocm::hip::kernel::{Compiler, In, LaunchConfig, Module, Out};

const TILE: u32 = 16;

const SOURCE: &str = r#"
template <class T>
__global__ void __launch_bounds__(TILE * TILE)
transpose(const T *from, T *to, unsigned rows, unsigned columns) {
  // The spare column spreads each column of the tile over all banks.
  __shared__ T tile[TILE][TILE + 1];
  size_t left = blockIdx.x * TILE, top = blockIdx.y * TILE;
  unsigned x = threadIdx.x, y = threadIdx.y;

  if (top + y < rows && left + x < columns)
    tile[y][x] = from[(top + y) * columns + left + x];
  __syncthreads();
  if (left + y < columns && top + x < rows)
    to[(left + y) * rows + top + x] = tile[x][y];
}"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (rows, columns): (u32, u32) = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => (50, 35),
        [option] if option == "--large" => (8192, 8191),
        _ => return Err("usage: custom_kernel [--large]".into()),
    };
    rocm::platform::allow_cpu_fallback();
    let device = Device::best()?;
    let stream = device.new_stream()?;

    let name = "transpose<unsigned>";
    let compiler = Compiler::new().define("TILE", TILE).name(name);
    let code = compiler.compile(SOURCE, &device)?;
    // SAFETY: the code is what the compiler made.
    let module = unsafe { Module::load(&device, &code) }?;
    let transpose = module.function::<(In<u32>, Out<u32>, u32, u32)>(name)?;
    if let Err(error) = module.function::<(In<u32>, Out<u32>, usize, usize)>(name) {
        println!("a wrong signature is refused: {error}\n");
    }

    let from = stream.upload(&Vec::from_iter(0..rows * columns))?;
    let mut to = stream.zeros(from.len())?;
    let grid = [columns.div_ceil(TILE), rows.div_ceil(TILE)];
    let config = LaunchConfig::new(grid, [TILE, TILE]);
    // SAFETY: both buffers have `rows * columns` elements, and a block is one tile.
    let took = unsafe {
        transpose.launch(&stream, config, (&from, &mut to, rows, columns))?;
        transpose.time(&stream, config, (&from, &mut to, rows, columns))?
    };

    let expected = (0..columns).flat_map(|c| (0..rows).map(move |r| r * columns + c));
    if !expected.eq(stream.download(&to)?) {
        return Err("the transpose is wrong".into());
    }
    println!("transposed {rows} x {columns} elements correctly in {took:?} on {device}");
    Ok(())
}
