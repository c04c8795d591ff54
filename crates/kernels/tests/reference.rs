//! Tests each fused kernel against its reference implementation, on seeded inputs and awkward shapes.

use candle_core::{Device, Var};
use gistr_kernels::{
    Activation, Attention, Backend, Epilogue, KvCache, Linear, Norm, Precision, RelativePositionBias,
    RotaryEmbedding, Tensor,
};

const FUSED: Backend = Backend::Fused(Precision::F32);
const INT8: Backend = Backend::Fused(Precision::Int8);
const REFERENCE: Backend = Backend::Reference(Device::Cpu);

fn random(seed: u64, dims: [usize; 2]) -> Tensor {
    let mut rng = fastrand::Rng::with_seed(seed);
    Tensor::from_vec((0..dims[0] * dims[1]).map(|_| rng.f32() * 2.0 - 1.0).collect(), dims).unwrap()
}

fn to_vec(x: &Tensor) -> Vec<f32> {
    x.to_vec().unwrap()
}

fn map(x: &Tensor, function: impl Fn(f32) -> f32) -> Tensor {
    Tensor::from_vec(to_vec(x).into_iter().map(function).collect(), x.dims()).unwrap()
}

/// Asserts that no element differs by more than `tolerance` times the largest expected magnitude.
#[track_caller]
fn assert_close(actual: &Tensor, expected: &Tensor, tolerance: f32) {
    assert_eq!(actual.dims(), expected.dims());
    let max_abs = to_vec(expected).iter().fold(1e-3, |max, x| x.abs().max(max));
    for (i, (actual, expected)) in to_vec(actual).into_iter().zip(to_vec(expected)).enumerate() {
        assert!((actual - expected).abs() <= tolerance * max_abs, "element {i} is {actual}, not {expected}");
    }
}

#[test]
fn linear_matches_the_reference_with_every_epilogue() {
    use Activation::*;
    let shapes = [(1, 1, 1), (1, 40, 300), (5, 33, 17), (49, 130, 129), (250, 7, 64), (3, 2100, 70)];
    let activations = [None, Some(Relu), Some(Gelu), Some(GeluTanh), Some(Silu), Some(Tanh)];
    for ((rows, in_features, out_features), activation) in
        shapes.into_iter().flat_map(|s| activations.map(|a| (s, a)))
    {
        let weight =
            map(&random(1, [out_features, in_features]), |value| value / (in_features as f32).sqrt());
        let x = random(2, [rows, in_features + 3]).narrow(1, 2, in_features).unwrap();
        let (bias, gate, residual) =
            (random(3, [1, out_features]), random(4, [rows, out_features]), random(5, [rows, out_features]));
        let epilogue = Epilogue {
            activation,
            gate: activation.map(|_| &gate),
            residual: (rows > 1).then_some(&residual),
        };
        let run =
            |backend| Linear::new(&weight, Some(&bias), backend).unwrap().forward_with(&x, epilogue).unwrap();
        assert_close(&run(&FUSED), &run(&REFERENCE), 1e-5);
        assert_close(&run(&INT8), &run(&REFERENCE), 2e-2);
    }
}

#[test]
fn int8_neither_overflows_at_the_extremes_nor_divides_by_zero() {
    let x = Tensor::from_vec([1.0, -1.0, 0.0].map(|value| vec![value; 8 * 64]).concat(), [24, 64]).unwrap();
    let run = |backend| Linear::new(&x, None, backend).unwrap().forward(&x).unwrap();
    assert_close(&run(&INT8), &run(&REFERENCE), 2e-2);
}

#[test]
fn cross_entropy_matches_the_reference() {
    let (weight, bias, x) =
        (random(1, [1000, 24]), random(2, [1, 1000]), map(&random(3, [260, 24]), |value| value * 20.0));
    let targets: Vec<u32> = (0..260).map(|row| (row * 37 + 999) % 1000).collect();
    let run = |backend| {
        Linear::for_logits(&weight, Some(&bias), backend).unwrap().cross_entropy(&x, &targets).unwrap()
    };
    assert_close(&run(&FUSED), &run(&REFERENCE), 1e-5);
    assert_close(&run(&INT8), &run(&REFERENCE), 2e-2);
}

#[test]
fn norms_and_rotary_embeddings_match_the_reference() {
    let (x, gain, bias) =
        (map(&random(1, [70, 36]), |value| value + 3.0), random(2, [1, 36]), random(3, [1, 36]));
    for bias in [None, Some(&bias)] {
        let run = |backend| Norm::new(&gain, bias, 1e-2, backend).unwrap().forward(&x).unwrap();
        assert_close(&run(&FUSED), &run(&REFERENCE), 1e-5);
    }
    let positions: Vec<u32> = (5..75).collect();
    let run =
        |backend| RotaryEmbedding::new(&[1.0, 0.1, 0.01], &positions, backend).unwrap().apply(&x).unwrap();
    assert_close(&run(&FUSED), &run(&REFERENCE), 1e-6);
}

fn attention(is_causal: bool, has_bias: bool, backend: &Backend) -> Attention {
    let bias = has_bias
        .then(|| RelativePositionBias::new(4, 9, |head, distance| (head as f32 + distance as f32).sin()));
    Attention {
        num_heads: 4,
        num_kv_heads: 2,
        head_dim: 20,
        scale: 0.7,
        is_causal,
        bias,
        backend: backend.clone(),
    }
}

#[test]
fn attention_matches_the_reference_for_sequences_of_different_lengths() {
    let (queries, keys, values) = (random(1, [90, 80]), random(2, [127, 40]), random(3, [127, 40]));
    for (is_causal, has_bias) in [(false, false), (true, false), (false, true), (true, true)] {
        let lengths = [(1, 1), (53, 53), (3, 40), (33, 33)];
        let run =
            |backend| attention(is_causal, has_bias, backend).forward(&queries, &keys, &values, &lengths);
        assert_close(&run(&FUSED).unwrap(), &run(&REFERENCE).unwrap(), 1e-5);
    }
}

#[test]
fn sliding_window_attention_matches_the_reference() {
    let (queries, keys, values) = (random(1, [154, 80]), random(2, [241, 40]), random(3, [241, 40]));
    for (is_causal, radius) in [(false, 0), (false, 5), (true, 5), (false, 32), (false, 200)] {
        let run = |backend| {
            let bias = Some(RelativePositionBias::sliding_window(4, radius));
            let attention = Attention { bias, ..attention(is_causal, false, backend) };
            attention.forward(&queries, &keys, &values, &[(1, 1), (150, 150), (3, 90)]).unwrap()
        };
        assert_close(&run(&FUSED), &run(&REFERENCE), 1e-5);
    }
}

#[test]
fn attention_with_a_growing_kv_cache_equals_one_causal_pass() {
    let (queries, keys, values) = (random(1, [40, 80]), random(2, [40, 40]), random(3, [40, 40]));
    let full_pass = attention(true, true, &REFERENCE).forward(&queries, &keys, &values, &[(40, 40)]).unwrap();
    for backend in [FUSED, REFERENCE] {
        let (attention, mut cache) = (attention(true, true, &backend), KvCache::default());
        for (start, rows) in [(0, 30), (30, 1), (31, 1), (32, 1), (33, 7)] {
            let slice = |x: &Tensor| x.narrow(0, start, rows).unwrap();
            attention.append_to_cache(&mut cache, &slice(&keys), &slice(&values)).unwrap();
            assert_close(
                &attention.forward_cached(&slice(&queries), &[(rows, &cache)]).unwrap(),
                &slice(&full_pass),
                1e-5,
            );
        }
    }
}

#[test]
fn a_row_has_the_same_bits_alone_and_on_any_number_of_threads() {
    let (weight, x) = (random(1, [300, 200]), random(2, [500, 200]));
    for backend in [FUSED, INT8] {
        let run = |threads, x: &Tensor| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                let layer = Linear::new(&weight, None, &backend).unwrap();
                let losses = layer.cross_entropy(x, &vec![7; x.dims()[0]]).unwrap();
                (to_vec(&layer.forward(x).unwrap()), to_vec(&losses))
            })
        };
        let (all, alone) = (run(1, &x), run(3, &x.narrow(0, 499, 1).unwrap()));
        assert_eq!(all, run(5, &x));
        assert_eq!((&all.0[499 * 300..], &all.1[499..]), (&alone.0[..], &alone.1[..]));
    }
}

/// Several of candle's fast operations silently give no gradient, or a gradient of zero.
#[test]
fn reference_gradients_match_finite_differences() {
    let initial =
        [random(1, [5, 6]), random(2, [1, 6]), random(3, [1, 6]), random(4, [160, 6]), random(5, [9, 80])];
    let loss = |p: &[Tensor]| {
        let x = Norm::new(&p[1], Some(&p[2]), 1e-5, &REFERENCE)?.forward(&p[0])?;
        let epilogue = Epilogue { activation: Some(Activation::Gelu), ..Epilogue::default() };
        let x = Linear::new(&p[3], None, &REFERENCE)?.forward_with(&x, epilogue)?;
        let x = RotaryEmbedding::new(&[0.3; 10], &[0, 1, 2, 3, 4], &REFERENCE)?.apply(&x)?;
        let (queries, keys, values) = (x.narrow(1, 0, 80)?, x.narrow(1, 80, 40)?, x.narrow(1, 120, 40)?);
        let x = attention(true, true, &REFERENCE).forward(&queries, &keys, &values, &[(5, 5)])?;
        Linear::new(&p[4], None, &REFERENCE)?.cross_entropy(&x, &[0, 8, 3, 3, 1])
    };
    let variables = initial
        .each_ref()
        .map(|start| Var::from_vec(to_vec(start), &start.dims(), &Device::Cpu).unwrap().into_inner());
    let losses = loss(&variables.clone().map(|variable| variable.try_into().unwrap())).unwrap();
    let gradients = losses.on_device().unwrap().sum_all().unwrap().backward().unwrap();
    for (i, variable) in variables.iter().enumerate() {
        let direction = to_vec(&random(9, initial[i].dims()));
        let perturbed = |step: f32| {
            let mut perturbed = initial.clone();
            let moved =
                to_vec(&initial[i]).into_iter().zip(&direction).map(|(value, along)| value + step * along);
            perturbed[i] = Tensor::from_vec(moved.collect(), initial[i].dims()).unwrap();
            to_vec(&loss(&perturbed).unwrap()).iter().sum::<f32>()
        };
        let numeric = (perturbed(2e-3) - perturbed(-2e-3)) / 4e-3;
        let gradient = to_vec(&gradients.get(variable).unwrap().clone().try_into().unwrap());
        let analytic: f32 = gradient.iter().zip(&direction).map(|(grad, along)| grad * along).sum();
        assert!(
            (analytic - numeric).abs() < 0.02 * numeric.abs(),
            "parameter {i}: {analytic}, not {numeric}"
        );
    }
}

#[test]
fn a_wrong_shape_is_an_error() {
    let layer = Linear::new(&random(1, [4, 3]), None, &FUSED).unwrap();
    assert!(layer.forward(&random(1, [2, 4])).is_err());
    assert!(layer.cross_entropy(&random(1, [1, 3]), &[4]).is_err());
    let (queries, keys) = (random(1, [3, 80]), random(2, [2, 40]));
    assert!(attention(true, false, &FUSED).forward(&queries, &keys, &keys, &[(3, 2)]).is_err());
    assert!(attention(false, false, &FUSED).forward_cached(&queries, &[(3, &KvCache::default())]).is_err());
}

#[test]
fn a_matrix_is_cut_and_joined_alike_on_the_host_and_on_a_device() {
    let run = |backend| {
        let x = random(1, [37, 12]).to_backend(backend).unwrap();
        let part = x.narrow(0, 2, 35).unwrap().narrow(1, 3, 4).unwrap();
        let wide = Tensor::cat(&[part.clone(), x.narrow(0, 0, 35).unwrap()], 1).unwrap();
        let tall =
            Tensor::cat(&[wide.reshape(4).unwrap(), part.select_rows(&[34, 0, 0]).unwrap()], 0).unwrap();
        assert!(
            x.narrow(1, 9, 4).is_err()
                && x.select_rows(&[37]).is_err()
                && Tensor::cat(&[x, part], 0).is_err()
        );
        tall
    };
    let (host, device) = (run(&FUSED), run(&REFERENCE));
    assert_close(&host, &device, 0.0);
    let device = device.on_device().unwrap();
    assert_close(&host.transposed().unwrap(), &device.t().unwrap().try_into().unwrap(), 0.0);
    assert_close(&host.mean_row().unwrap(), &device.mean_keepdim(0).unwrap().try_into().unwrap(), 1e-5);
}
