//! A linear layer's speed, as a ratio to rten-gemm's with packed weights and to candle's, on this machine.
#![allow(clippy::print_stdout)]

use std::time::Instant;

use candle_core::{Device, Result, Tensor};
use gistr_kernels::{Backend, Linear, Precision};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_tensor::NdTensorView;

/// The best of a few passes over `layers`, in seconds for each.
fn time<T>(layers: &[T], mut run: impl FnMut(&T)) -> f64 {
    let pass = |_| {
        let started = Instant::now();
        layers.iter().for_each(&mut run);
        started.elapsed().as_secs_f64()
    };
    (0..7).map(pass).fold(f64::MAX, f64::min) / layers.len() as f64
}

fn compare(rows: usize, inputs: usize, outputs: usize) -> Result<()> {
    // In decoding, each layer's weights have left the cache by the time they are needed again.
    let copies = if rows < 16 { (40 << 20) / (inputs * outputs) } else { 4 };
    let x = Tensor::randn(0f32, 1.0, (rows, inputs), &Device::Cpu)?;
    let weight = Tensor::randn(0f32, 1.0, (outputs, inputs), &Device::Cpu)?;
    let ours = |backend: Backend| {
        let layers =
            (0..copies).map(|_| Linear::new(&weight.copy()?, None, &backend)).collect::<Result<Vec<_>>>()?;
        Ok::<_, candle_core::Error>(time(&layers, |layer| drop(layer.forward(&x).unwrap())))
    };
    let (gemm, mut out) = (GemmExecutor::<f32>::new(), vec![0.0; rows * outputs]);
    let (left, right) = (x.flatten_all()?.to_vec1::<f32>()?, weight.flatten_all()?.to_vec1::<f32>()?);
    let pack = |_| gemm.prepack_b(NdTensorView::from_data([inputs, outputs], &right[..]));
    let rten = time(&(0..copies).map(pack).collect::<Vec<_>>(), |packed| {
        let left = GemmInputA::Unpacked(NdTensorView::from_data([rows, inputs], &left[..]));
        gemm.gemm(&mut out, left, GemmInputB::Packed(packed), GemmOptions::default()).unwrap();
    });
    let (fused, int8) = (ours(Backend::Fused(Precision::F32))?, ours(Backend::Fused(Precision::Int8))?);
    println!(
        "{rows:5} x {inputs:4} x {outputs:5}  {:5.0} GFLOP/s  {:4.2}x rten-gemm  {:5.2}x candle  int8 {:4.2}x f32",
        2e-9 * (rows * inputs * outputs) as f64 / fused,
        rten / fused,
        ours(Backend::Plain(Device::Cpu))? / fused,
        fused / int8
    );
    Ok(())
}

fn main() -> Result<()> {
    let shapes = [
        (1024, 384, 1536),
        (1024, 1536, 384),
        (1024, 768, 3072),
        (1024, 3072, 768),
        (4, 1024, 4096),
        (1, 512, 512),
    ];
    rayon::scope(|_| {
        shapes.into_iter().try_for_each(|(rows, inputs, outputs)| compare(rows, inputs, outputs))
    })
}
