//! Each fused operation against its plain twin, on seeded numbers and awkward sizes.

use candle_core::{Device, Tensor, Var};
use gistr_kernels::{
    Activation, Attention, Backend, DistanceBias, Finish, Linear, Memory, Norm, Precision, Rotary,
};

const FUSED: Backend = Backend::Fused(Precision::F32);
const INT8: Backend = Backend::Fused(Precision::Int8);
const PLAIN: Backend = Backend::Plain(Device::Cpu);

fn random(seed: u64, shape: &[usize]) -> Tensor {
    let mut rng = fastrand::Rng::with_seed(seed);
    let values = (0..shape.iter().product()).map(|_| rng.f32() * 2.0 - 1.0).collect();
    Tensor::from_vec(values, shape, &Device::Cpu).unwrap()
}

fn list(x: &Tensor) -> Vec<f32> {
    x.flatten_all().unwrap().to_vec1().unwrap()
}

/// No element is further off than `tolerance` times the largest.
#[track_caller]
fn assert_close(got: &Tensor, expected: &Tensor, tolerance: f32) {
    assert_eq!(got.dims(), expected.dims());
    let largest = list(expected).iter().fold(1e-3, |most, x| x.abs().max(most));
    for (at, (got, expected)) in list(got).into_iter().zip(list(expected)).enumerate() {
        assert!((got - expected).abs() <= tolerance * largest, "element {at} is {got}, not {expected}");
    }
}

#[test]
fn linear_layers_agree_with_every_finish() {
    use Activation::*;
    let shapes = [(1, 1, 1), (1, 40, 300), (5, 33, 17), (49, 130, 129), (250, 7, 64), (3, 2100, 70)];
    let activations = [None, Some(Relu), Some(Gelu), Some(GeluTanh), Some(Silu), Some(Tanh)];
    for ((rows, inputs, outputs), activation) in shapes.into_iter().flat_map(|s| activations.map(|a| (s, a)))
    {
        let weight = (random(1, &[outputs, inputs]) / (inputs as f64).sqrt()).unwrap();
        let x = random(2, &[rows, inputs + 3]).narrow(1, 2, inputs).unwrap();
        let (bias, gate, residual) =
            (random(3, &[outputs]), random(4, &[rows, outputs]), random(5, &[rows, outputs]));
        let finish =
            Finish { activation, times: activation.map(|_| &gate), plus: (rows > 1).then_some(&residual) };
        let run =
            |backend| Linear::new(&weight, Some(&bias), backend).unwrap().forward_then(&x, finish).unwrap();
        assert_close(&run(&FUSED), &run(&PLAIN), 1e-5);
        assert_close(&run(&INT8), &run(&PLAIN), 2e-2);
    }
}

#[test]
fn int8_neither_overflows_at_the_extremes_nor_divides_by_zero() {
    let ones = Tensor::ones((8, 64), candle_core::DType::F32, &Device::Cpu).unwrap();
    let x = Tensor::cat(&[&ones, &ones.neg().unwrap(), &ones.zeros_like().unwrap()], 0).unwrap();
    let run = |backend| Linear::new(&x, None, backend).unwrap().forward(&x).unwrap();
    assert_close(&run(&INT8), &run(&PLAIN), 2e-2);
}

#[test]
fn the_loss_agrees_without_the_logits() {
    let (weight, bias, x) =
        (random(1, &[1000, 24]), random(2, &[1000]), (random(3, &[260, 24]) * 20.0).unwrap());
    let targets: Vec<u32> = (0..260).map(|row| (row * 37 + 999) % 1000).collect();
    let run =
        |backend| Linear::for_logits(&weight, Some(&bias), backend).unwrap().loss(&x, &targets).unwrap();
    assert_close(&run(&FUSED), &run(&PLAIN), 1e-5);
    assert_close(&run(&INT8), &run(&PLAIN), 2e-2);
}

#[test]
fn norms_and_rotation_agree() {
    let (x, gain, bias) = ((random(1, &[70, 36]) + 3.0).unwrap(), random(2, &[36]), random(3, &[36]));
    for bias in [None, Some(&bias)] {
        let run = |backend| Norm::new(&gain, bias, 1e-2, backend).unwrap().forward(&x).unwrap();
        assert_close(&run(&FUSED), &run(&PLAIN), 1e-5);
    }
    let positions: Vec<u32> = (5..75).collect();
    let run = |backend| Rotary::new(&[1.0, 0.1, 0.01], &positions, backend).unwrap().apply(&x).unwrap();
    assert_close(&run(&FUSED), &run(&PLAIN), 1e-6);
}

fn attention(is_causal: bool, is_biased: bool, backend: &Backend) -> Attention {
    let bias =
        is_biased.then(|| DistanceBias::new(4, 9, |head, distance| (head as f32 + distance as f32).sin()));
    Attention { heads: 4, key_heads: 2, size: 20, scale: 0.7, is_causal, bias, backend: backend.clone() }
}

#[test]
fn attention_agrees_for_sequences_of_different_lengths() {
    let (queries, keys, values) = (random(1, &[90, 80]), random(2, &[127, 40]), random(3, &[127, 40]));
    for (is_causal, is_biased) in [(false, false), (true, false), (false, true), (true, true)] {
        let lengths = [(1, 1), (53, 53), (3, 40), (33, 33)];
        let run =
            |backend| attention(is_causal, is_biased, backend).within(&queries, &keys, &values, &lengths);
        assert_close(&run(&FUSED).unwrap(), &run(&PLAIN).unwrap(), 1e-5);
    }
}

#[test]
fn attending_over_a_growing_memory_equals_one_causal_pass() {
    let (queries, keys, values) = (random(1, &[40, 80]), random(2, &[40, 40]), random(3, &[40, 40]));
    let whole = attention(true, true, &PLAIN).within(&queries, &keys, &values, &[(40, 40)]).unwrap();
    for backend in [FUSED, PLAIN] {
        let (attention, mut memory) = (attention(true, true, &backend), Memory::default());
        for (start, rows) in [(0, 30), (30, 1), (31, 1), (32, 1), (33, 7)] {
            let part = |x: &Tensor| x.narrow(0, start, rows).unwrap();
            attention.remember(&mut memory, &part(&keys), &part(&values)).unwrap();
            assert_close(&attention.over(&part(&queries), &[(rows, &memory)]).unwrap(), &part(&whole), 1e-5);
        }
    }
}

#[test]
fn a_row_has_the_same_bits_alone_and_on_any_number_of_threads() {
    let (weight, x) = (random(1, &[300, 200]), random(2, &[500, 200]));
    for backend in [FUSED, INT8] {
        let run = |threads, x: &Tensor| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                let layer = Linear::new(&weight, None, &backend).unwrap();
                let losses = layer.loss(x, &vec![7; x.dim(0).unwrap()]).unwrap();
                (list(&layer.forward(x).unwrap()), list(&losses))
            })
        };
        let (all, alone) = (run(1, &x), run(3, &x.narrow(0, 499, 1).unwrap()));
        assert_eq!(all, run(5, &x));
        assert_eq!((&all.0[499 * 300..], &all.1[499..]), (&alone.0[..], &alone.1[..]));
    }
}

/// Several of candle's fast operations give no gradient, or a zero one, and no error.
#[test]
fn the_plain_twins_have_true_gradients() {
    let starts =
        [random(1, &[5, 6]), random(2, &[6]), random(3, &[6]), random(4, &[160, 6]), random(5, &[9, 80])];
    let loss = |p: &[Tensor]| {
        let x = Norm::new(&p[1], Some(&p[2]), 1e-5, &PLAIN)?.forward(&p[0])?;
        let finish = Finish { activation: Some(Activation::Gelu), ..Finish::default() };
        let x = Linear::new(&p[3], None, &PLAIN)?.forward_then(&x, finish)?;
        let x = Rotary::new(&[0.3; 10], &[0, 1, 2, 3, 4], &PLAIN)?.apply(&x)?;
        let (queries, keys, values) = (x.narrow(1, 0, 80)?, x.narrow(1, 80, 40)?, x.narrow(1, 120, 40)?);
        let x = attention(true, true, &PLAIN).within(&queries, &keys, &values, &[(5, 5)])?;
        Linear::new(&p[4], None, &PLAIN)?.loss(&x, &[0, 8, 3, 3, 1])?.sum_all()
    };
    let variables = starts.each_ref().map(|start| Var::from_tensor(start).unwrap().into_inner());
    let gradients = loss(&variables).unwrap().backward().unwrap();
    for (at, variable) in variables.iter().enumerate() {
        let direction = random(9, variable.dims());
        let moved = |by: f64| {
            let mut moved = starts.clone();
            moved[at] = (&starts[at] + (&direction * by).unwrap()).unwrap();
            list(&loss(&moved).unwrap())[0]
        };
        let measured = (moved(2e-3) - moved(-2e-3)) / 4e-3;
        let derived: f32 = list(&(gradients.get(variable).unwrap() * &direction).unwrap()).iter().sum();
        assert!(
            (derived - measured).abs() < 0.02 * measured.abs(),
            "parameter {at}: {derived}, not {measured}"
        );
    }
}

#[test]
fn a_wrong_shape_is_an_error() {
    let layer = Linear::new(&random(1, &[4, 3]), None, &FUSED).unwrap();
    assert!(layer.forward(&random(1, &[2, 4])).is_err());
    assert!(layer.loss(&random(1, &[1, 3]), &[4]).is_err());
    let (queries, keys) = (random(1, &[3, 80]), random(2, &[2, 40]));
    assert!(attention(true, false, &FUSED).within(&queries, &keys, &keys, &[(3, 2)]).is_err());
    assert!(attention(false, false, &FUSED).over(&queries, &[(3, &Memory::default())]).is_err());
}
