//! Times greedy decoding with Llama models of random weights, in `bf16`.

use std::time::Instant;

use candle_core::{DType, Device, Result, Shape, Tensor};
use candle_nn::var_builder::SimpleBackend;
use candle_nn::{Init, VarBuilder};
use candle_transformers::models::llama::{Cache, Config, Llama};

const TOKENS: usize = 128;
const RUNS: usize = 7;

/// A name, the hidden and intermediate sizes, the layers, the heads, and those with keys.
const MODELS: [(&str, [usize; 5]); 2] = [
    ("135M", [576, 1536, 30, 9, 3]),
    ("1.1B", [2048, 5632, 22, 32, 4]),
];

/// Weights that are the same in every build, whatever its random numbers.
struct Scrambled;

impl SimpleBackend for Scrambled {
    fn get(
        &self,
        shape: Shape,
        name: &str,
        _: Init,
        dtype: DType,
        device: &Device,
    ) -> Result<Tensor> {
        if shape.rank() == 1 {
            return Tensor::ones(shape, dtype, device);
        }
        let seed = name
            .bytes()
            .fold(1u64, |seed, byte| seed.wrapping_mul(31) + u64::from(byte));
        let states = std::iter::successors(Some(seed), |it| {
            Some(it.wrapping_mul(6364136223846793005).wrapping_add(1))
        });
        let values = states
            .take(shape.elem_count())
            .map(|it| (it >> 32) as i32 as f32 * 2e-11);
        Tensor::from_iter(values, device)?
            .reshape(shape)?
            .to_dtype(dtype)
    }

    fn get_unchecked(&self, name: &str, _: DType, _: &Device) -> Result<Tensor> {
        candle_core::bail!("{name} has no shape")
    }

    fn contains_tensor(&self, _: &str) -> bool {
        true
    }
}

/// The tokens, and how many came in a second.
fn decode(model: &Llama, config: &Config, device: &Device) -> Result<(Vec<u32>, f64)> {
    let mut cache = Cache::new(true, DType::BF16, config, device)?;
    let (mut tokens, start) = (vec![1], Instant::now());
    for position in 0..TOKENS {
        let input = Tensor::new(&[[tokens[position]]], device)?;
        let logits = model.forward(&input, position, &mut cache)?;
        tokens.push(logits.squeeze(0)?.argmax(0)?.to_scalar()?);
    }
    Ok((tokens, TOKENS as f64 / start.elapsed().as_secs_f64()))
}

fn main() -> Result<()> {
    let device = Device::new_cuda(0)?;
    for (name, [hidden_size, intermediate_size, layers, heads, key_heads]) in MODELS {
        let config = Config {
            hidden_size,
            intermediate_size,
            num_hidden_layers: layers,
            num_attention_heads: heads,
            num_key_value_heads: key_heads,
            ..Config::config_7b_v2(false)
        };
        let start = Instant::now();
        let weights = VarBuilder::from_backend(Box::new(Scrambled), DType::BF16, device.clone());
        let model = Llama::load(weights, &config)?;
        let (tokens, _) = decode(&model, &config, &device)?;
        let first = start.elapsed();
        let rates = (0..RUNS).map(|_| Ok(decode(&model, &config, &device)?.1));
        let mut rates = rates.collect::<Result<Vec<_>>>()?;
        rates.sort_by(f64::total_cmp);
        println!(
            "{name}: {:.1} tokens/s, {first:.1?} to load and run first, tokens {:?}",
            rates[RUNS / 2],
            &tokens[1..7]
        );
    }
    Ok(())
}
