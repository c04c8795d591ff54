//! The device path against the host. It runs on a GPU in a build with `cuda` or `metal`, and on candle's CPU otherwise.

use gistr_autograd::{
    AttentionMask, DType, Device, Function, Gradient, Matrix, Optimizer, Parameters, Tape, Update,
    UpdateRule, Var,
};
use gistr_sync::LazyLock;

use crate::{loss_of, random};

static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::for_tests().unwrap());

/// Asserts that the distance between the vectors is at most `tolerance` times the length of the second.
#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], tolerance: f32, what: &str) {
    let norm =
        |values: &mut dyn Iterator<Item = f32>| values.map(|x| f64::from(x).powi(2)).sum::<f64>().sqrt();
    let error = norm(&mut found.iter().zip(expected).map(|(a, b)| a - b))
        / norm(&mut expected.iter().copied()).max(1e-3);
    assert!(found.len() == expected.len() && error <= tolerance.into(), "{what} is off by {error}");
}

/// Returns what `compute` gives on the host in f32, and on the device in `dtype`.
fn on_both<T>(parameters: &mut Parameters, dtype: DType, compute: impl Fn(&mut Parameters) -> T) -> [T; 2] {
    [(None, DType::F32), (Some(DEVICE.clone()), dtype)].map(|(device, dtype)| {
        parameters.set_device(device);
        parameters.set_matmul_dtype(dtype);
        let result = compute(parameters);
        DEVICE.take_error().unwrap();
        parameters.set_device(None);
        result
    })
}

#[track_caller]
fn assert_agrees_in(
    dtype: DType,
    parameters: &mut Parameters,
    tolerance: f32,
    forward: impl Fn(&Tape<'_>) -> Var,
) {
    let [(values, grads), (device_values, device_grads)] = on_both(parameters, dtype, |parameters| {
        let (tape, mut gradient) = (Tape::training(parameters, 7), Gradient::new(parameters));
        let y = forward(&tape);
        let loss = loss_of(&tape, &y);
        tape.backward(&loss, &mut gradient);
        (y.to_vec(), gradient.to_vecs())
    });
    assert_close(&device_values, &values, tolerance, "the result");
    for ((tensor, found), expected) in parameters.tensors.iter().zip(device_grads).zip(grads) {
        assert_close(&found, &expected, tolerance, &format!("the gradient of {}", tensor.name));
    }
}

/// Asserts that `forward` has the same result and gradients on the device as on the host.
#[track_caller]
pub fn assert_agrees(parameters: &mut Parameters, tolerance: f32, forward: impl Fn(&Tape<'_>) -> Var) {
    assert_agrees_in(DType::F32, parameters, tolerance, forward);
}

fn all_rows(count: usize) -> Vec<u32> {
    (0..count as u32).collect()
}

#[test]
fn attention_agrees_in_bf16_at_every_head_size_across_tiles_and_sequences() {
    let lengths = [1, 27, 64, 3, 530, 65, 20];
    let (rows, slots) = (lengths.iter().sum(), lengths.map(|length| (length - 1) / 3 + 1));
    for head_dim in [16, 24, 32, 64, 128] {
        let (width, slot_rows) = (2 * head_dim, slots.iter().sum());
        let (mut parameters, [x, memory]) = random([[rows, 3 * width], [slot_rows, 2 * width]]);
        for mask in [AttentionMask::Full, AttentionMask::Causal] {
            assert_agrees_in(DType::Bf16, &mut parameters, 0.015, |tape| {
                tape.self_attention(&tape.scale(&tape.embedding(x, &all_rows(rows)), 2.0), 2, &lengths, mask)
            });
        }
        for mask in [AttentionMask::Full, AttentionMask::Strided(3)] {
            assert_agrees_in(DType::Bf16, &mut parameters, 0.015, |tape| {
                let queries = tape.scale(&tape.columns(&tape.embedding(x, &all_rows(rows)), 0..width), 4.0);
                tape.cross_attention(
                    &queries,
                    &tape.embedding(memory, &all_rows(slot_rows)),
                    2,
                    [&lengths, &slots],
                    mask,
                )
            });
        }
    }
}

#[test]
fn layers_agree_at_sizes_that_span_several_blocks_of_threads() {
    for (dtype, tolerance) in [(DType::F32, 1e-4), (DType::Bf16, 0.03)] {
        for (width, vocab_size) in [(136, 1304), (261, 1101)] {
            let (mut parameters, [table, gain, shift, weight, bias, output_bias]) = random([
                [vocab_size, width],
                [1, width],
                [1, width],
                [width, width],
                [1, width],
                [1, vocab_size],
            ]);
            let ids = Vec::from_iter((0..301).map(|at| at * at % vocab_size as u32));
            assert_agrees_in(dtype, &mut parameters, tolerance, |tape| {
                let x = tape.layer_norm(&tape.embedding(table, &ids), gain, shift, 1e-5);
                let x = tape.apply(Function::Gelu, &tape.scale(&tape.linear(&x, weight, Some(bias)), 0.1));
                tape.linear_cross_entropy(&tape.scale(&tape.dropout(&x, 0.2), 0.3), table, output_bias, &ids)
            });
        }
    }
}

#[test]
fn a_repeated_window_gets_its_gradient_once() {
    let (mut parameters, [words, kernel, bias]) = random([[2, 5], [6, 5], [1, 6]]);
    assert_agrees(&mut parameters, 1e-4, |tape| {
        tape.conv_max_pool(&tape.embedding(words, &[0, 1]), &[0, 1, 0, 0, 1, 1], &[5, 1], kernel, bias)
    });
}

#[test]
fn gradients_cross_between_the_host_and_the_device() {
    let (mut parameters, [x, weight, frozen]) = random([[3, 4], [4, 4], [1, 4]]);
    parameters[frozen].lr_scale = 0.0;
    assert_agrees(&mut parameters, 1e-4, |tape| {
        let x = tape.layer_norm(&tape.embedding(x, &[0, 1, 2]), frozen, frozen, 1e-5);
        let on_host = tape.apply(Function::Tanh, &tape.to_host(&x));
        let mixed = tape.add(&tape.linear(&on_host, weight, Some(frozen)), &tape.scale(&on_host, 2.0));
        tape.concat_rows(&[tape.scale_grad(&x, 0.5), tape.embedding(weight, &[]), mixed])
    });
}

#[test]
fn the_operations_without_a_gradient_agree() {
    let (mut parameters, [x, weight, bias]) = random([[90, 4], [200, 4], [1, 200]]);
    let [(probs, ids), (device_probs, device_ids)] = on_both(&mut parameters, DType::F32, |parameters| {
        let tape = Tape::inference(parameters);
        let (x, uniforms) =
            (tape.embedding(x, &all_rows(90)), Vec::from_iter((0..90).map(|row| row as f32 / 90.0)));
        let mut values = tape.cross_entropy_per_row(&x, weight, bias, &all_rows(90));
        tape.for_each_probs(&x, weight, bias, |_, probs| values.extend(probs.iter().map(|prob| prob.ln())));
        (
            values,
            [
                tape.sample_per_row(&x, weight, bias, &uniforms),
                tape.nearest(&x, &tape.embedding(weight, &all_rows(200))),
            ],
        )
    });
    assert_close(&device_probs, &probs, 1e-5, "a log-probability");
    assert_eq!(device_ids, ids);
}

#[test]
fn every_update_rule_agrees_and_skips_unused_rows() {
    for (dtype, tolerance) in [(DType::F32, 1e-5), (DType::Bf16, 0.01)] {
        let run = |device: Option<Device>, dtype| {
            let (mut parameters, [adam, adagrad, weight, average]) = random([[5, 3], [5, 3], [2, 3], [2, 1]]);
            parameters[adagrad].update_rule = UpdateRule::RowAdagrad { epsilon: 0.1, l2: 0.2 };
            parameters[average].ema_decay = Some(0.5);
            parameters.set_device(device);
            parameters.set_matmul_dtype(dtype);
            let (mut optimizer, mut gradient, mut norms) =
                (Optimizer::new(&parameters), Gradient::new(&parameters), Vec::new());
            for step in 0..6 {
                let (tape, ids) = (Tape::training(&parameters, 0), [step as u32 % 3, 3]);
                tape.accumulate_ema(average, &[1], Matrix::new(&[step as f32], 1));
                let x = tape.add(&tape.embedding(adam, &ids), &tape.embedding(adagrad, &ids));
                let loss = loss_of(&tape, &tape.linear(&x, weight, None));
                tape.backward(&loss, &mut gradient);
                norms.push(gradient.norm());
                optimizer.step(
                    &mut parameters,
                    &mut gradient,
                    Update { step, learning_rate: 0.1, grad_scale: 0.5, weight_decay: 0.3 },
                );
            }
            parameters.download().and(optimizer.download(&parameters)).unwrap();
            let weights = parameters.tensors.iter().flat_map(|tensor| tensor.values()).copied();
            [norms, weights.collect(), optimizer.moments.concat().concat()]
        };
        let (found, expected) = (run(Some(Device::for_tests().unwrap()), dtype), run(None, DType::F32));
        for ((found, expected), what) in found.iter().zip(expected).zip(["the norm", "a weight", "a moment"])
        {
            assert_close(found, &expected, tolerance, what);
        }
    }
}

#[test]
fn after_a_failure_every_value_is_nan_until_the_error_is_taken() {
    let ((mut parameters, [x]), device) = (random([[2, 3]]), Device::reference_cpu());
    parameters.set_device(Some(device.clone()));
    let (tape, mut gradient) = (Tape::training(&parameters, 0), Gradient::new(&parameters));
    let failed = tape.add(&tape.embedding(x, &[9]), &tape.embedding(x, &[0]));
    let loss = loss_of(&tape, &failed);
    tape.backward(&loss, &mut gradient);
    assert!(loss[0].is_nan() && gradient.norm().is_nan());
    assert!(device.take_error().unwrap_err().to_string().contains("index"));
    assert!(Tape::inference(&parameters).embedding(x, &[0])[0].is_finite() && device.take_error().is_ok());
}
