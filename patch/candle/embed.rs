//! Embeds sentences with a BERT model on the GPU and on candle's own CPU, and compares the two.
//!
//! Its argument is a folder with `config.json`, `tokenizer.json` and `model.safetensors`, such as
//! those of sentence-transformers/all-MiniLM-L6-v2.

use std::path::Path;
use std::time::Instant;
use std::{env, fs};

use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::BertModel;
use tokenizers::{Encoding, PaddingParams, Tokenizer};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const SENTENCES: [&str; 3] = [
    "The cat sleeps on the sofa.",
    "A kitten is napping on the couch.",
    "Interest rates rose again, for the third time in a year.",
];
const TOLERANCE: f32 = 1e-5;

/// The mean of each sentence's token vectors, scaled to a length of 1.
fn embed(folder: &Path, encodings: &[Encoding], device: &Device) -> Result<Tensor> {
    let config = serde_json::from_slice(&fs::read(folder.join("config.json"))?)?;
    let weights = fs::read(folder.join("model.safetensors"))?;
    let model = BertModel::load(
        VarBuilder::from_buffered_safetensors(weights, DType::F32, device)?,
        &config,
    )?;
    let rows = |of: fn(&Encoding) -> &[u32]| {
        Tensor::new(
            Vec::from_iter(encodings.iter().map(|it| of(it).to_vec())),
            device,
        )
    };
    let (tokens, mask) = (
        rows(Encoding::get_ids)?,
        rows(Encoding::get_attention_mask)?,
    );
    let hidden = model.forward(&tokens, &tokens.zeros_like()?, Some(&mask))?;
    let sums = hidden
        .broadcast_mul(&mask.to_dtype(DType::F32)?.unsqueeze(2)?)?
        .sum(1)?;
    Ok(sums
        .broadcast_div(&sums.sqr()?.sum_keepdim(1)?.sqrt()?)?
        .to_device(&Device::Cpu)?)
}

fn main() -> Result<()> {
    let folder = env::args_os().nth(1).ok_or("name the model's folder")?;
    let folder = Path::new(&folder);
    let mut tokenizer = Tokenizer::from_file(folder.join("tokenizer.json"))?;
    let encodings = tokenizer
        .with_padding(Some(PaddingParams::default()))
        .encode_batch(SENTENCES.to_vec(), true)?;

    let start = Instant::now();
    let found = embed(folder, &encodings, &Device::new_cuda(0)?)?;
    println!(
        "the GPU took {:.1?}, with loading and compiling",
        start.elapsed()
    );
    println!("similarities:\n{}", found.matmul(&found.t()?)?);
    let errors = (found - embed(folder, &encodings, &Device::Cpu)?)?
        .abs()?
        .flatten_all()?
        .to_vec1::<f32>()?;
    println!(
        "the largest difference from the CPU is {:.1e}",
        errors.iter().copied().fold(0.0, f32::max)
    );
    match errors.iter().all(|&error| error <= TOLERANCE) {
        true => Ok(()),
        false => Err("the embeddings differ".into()),
    }
}
