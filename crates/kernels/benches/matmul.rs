//! Measures the speed of a linear layer, relative to rten-gemm with prepacked weights and to candle.
#![allow(clippy::print_stdout)]

use std::time::Instant;

use gistr_kernels::{Backend, Linear, Precision, Result, Tensor};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_tensor::NdTensorView;

/// Returns the seconds per layer in the fastest of several passes over `layers`.
fn time<T>(layers: &[T], mut run: impl FnMut(&T)) -> f64 {
    let pass = |_| {
        let started = Instant::now();
        layers.iter().for_each(&mut run);
        started.elapsed().as_secs_f64()
    };
    (0..7).map(pass).fold(f64::MAX, f64::min) / layers.len() as f64
}

fn compare(rows: usize, in_features: usize, out_features: usize) -> Result<()> {
    // During decoding, a layer's weights leave the CPU cache before they are needed again. Cycling through
    // many copies reproduces that.
    let copies = if rows < 16 { (40 << 20) / (in_features * out_features) } else { 4 };
    let random = |rows| {
        Tensor::from_vec(
            (0..rows * in_features).map(|_| fastrand::f32() - 0.5).collect(),
            [rows, in_features],
        )
    };
    let (x, weight) = (random(rows)?, random(out_features)?);
    let time_linear = |backend: Backend| {
        let layers = (0..copies).map(|_| Linear::new(&weight, None, &backend)).collect::<Result<Vec<_>>>()?;
        Ok::<_, gistr_kernels::Error>(time(&layers, |layer| drop(layer.forward(&x).unwrap())))
    };
    let (gemm, mut out) = (GemmExecutor::<f32>::new(), vec![0.0; rows * out_features]);
    let (lhs, rhs) = (x.to_vec()?, weight.to_vec()?);
    let pack = |_| gemm.prepack_b(NdTensorView::from_data([in_features, out_features], &rhs[..]));
    let rten = time(&(0..copies).map(pack).collect::<Vec<_>>(), |packed| {
        let lhs = GemmInputA::Unpacked(NdTensorView::from_data([rows, in_features], &lhs[..]));
        gemm.gemm(&mut out, lhs, GemmInputB::Packed(packed), GemmOptions::default()).unwrap();
    });
    let (fused, int8) =
        (time_linear(Backend::Fused(Precision::F32))?, time_linear(Backend::Fused(Precision::Int8))?);
    println!(
        "{rows:5} x {in_features:4} x {out_features:5}  {:5.0} GFLOP/s  {:4.2}x rten-gemm  {:5.2}x candle  int8 {:4.2}x f32",
        2e-9 * (rows * in_features * out_features) as f64 / fused,
        rten / fused,
        time_linear(Backend::reference_cpu())? / fused,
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
        shapes
            .into_iter()
            .try_for_each(|(rows, in_features, out_features)| compare(rows, in_features, out_features))
    })
}
