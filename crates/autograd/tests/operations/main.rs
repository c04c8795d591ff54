//! Each operation's result against its definition, and its gradient against finite differences. The device path
//! must give the same results and gradients as the host.

mod device;

use gistr_autograd::{
    AttentionMask, Function, Gradient, KvCache, Matrix, Parameter, Parameters, Tape, Var, gradcheck,
};

fn random<const N: usize>(shapes: [[usize; 2]; N]) -> (Parameters, [Parameter; N]) {
    let (mut parameters, mut random) = (Parameters::default(), fastrand::Rng::with_seed(3));
    let handles = shapes.map(|shape| {
        let values = (0..shape[0] * shape[1]).map(|_| 2.0 * random.f32() - 1.0).collect();
        parameters.add(&format!("tensor {} of {shape:?}", parameters.tensors.len()), shape, values)
    });
    (parameters, handles)
}

/// Checks `operation` against `definition` and its gradient against finite differences, on random tensors of these
/// shapes. It gets each tensor both as a value and as a parameter.
#[track_caller]
fn check<const N: usize>(
    shapes: [[usize; 2]; N],
    operation: impl Fn(&Tape<'_>, &[Var; N], [Parameter; N]) -> Var,
    definition: impl Fn(&[Var; N], usize, usize) -> f32,
) {
    let (mut parameters, handles) = random(shapes);
    let inputs = |tape: &Tape<'_>| {
        std::array::from_fn(|at| tape.embedding(handles[at], &(0..shapes[at][0] as u32).collect::<Vec<_>>()))
    };
    let tape = Tape::inference(&parameters);
    let (x, y) = (inputs(&tape), operation(&tape, &inputs(&tape), handles));
    for (at, found) in y.iter().enumerate() {
        let expected = definition(&x, at / y.columns, at % y.columns);
        assert!(
            (found - expected).abs() < 1e-4 * expected.abs().max(1.0),
            "element {at}: {found} is not {expected}"
        );
    }
    drop(tape);
    let forward = |tape: &Tape<'_>| operation(tape, &inputs(tape), handles);
    assert_eq!(gradcheck(&mut parameters, |tape| loss_of(tape, &forward(tape))), [""; 0]);
    device::assert_agrees(&mut parameters, 1e-4, forward);
}

/// A loss that gives each element of `y` a different gradient.
fn loss_of(tape: &Tape<'_>, y: &Var) -> Var {
    let y = tape.scale(y, 0.7);
    let targets: Vec<f32> = (0..y.len()).map(|at| (at * 5 % 7) as f32 / 7.0).collect();
    if y.len() == 1 { y } else { tape.bce_with_logits(&y, &targets) }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

/// The mean of `value` under the softmax of `score`.
fn expected(keys: std::ops::Range<usize>, score: impl Fn(usize) -> f32, value: impl Fn(usize) -> f32) -> f32 {
    keys.clone().map(|key| score(key).exp() * value(key)).sum::<f32>()
        / keys.map(|key| score(key).exp()).sum::<f32>()
}

#[test]
fn linear() {
    for rows in [3, 200] {
        check(
            [[rows, 5], [2, 5], [1, 2]],
            |tape, [x, ..], [_, w, b]| tape.add(&tape.linear(x, w, Some(b)), &tape.linear(x, w, None)),
            |[x, w, b], row, column| 2.0 * dot(x.row(row), w.row(column)) + b[column],
        );
    }
}

#[test]
fn functions() {
    let normal_cdf = |x: f32| {
        0.5 + (0..2000).map(|at| (-(x * (at as f32 + 0.5) / 2000.0).powi(2) / 2.0).exp()).sum::<f32>() * x
            / 2000.0
            / std::f32::consts::TAU.sqrt()
    };
    let functions: [(Function, &dyn Fn(f32) -> f32); 6] = [
        (Function::Relu, &|x| x.max(0.0)),
        (Function::Square, &|x| x * x),
        (Function::Tanh, &f32::tanh),
        (Function::SaturatingSigmoid, &|x| (1.2 * sigmoid(x) - 0.1).clamp(0.0, 1.0)),
        (Function::Sigmoid, &sigmoid),
        (Function::Gelu, &|x| x * normal_cdf(x)),
    ];
    for (function, definition) in functions {
        check(
            [[3, 7]],
            |tape, [x], _| tape.apply(function, &tape.scale(x, 3.0)),
            |[x], row, column| definition(3.0 * x.row(row)[column]),
        );
    }
}

#[test]
fn indexing_pooling_and_row_scaling() {
    const ROWS: [u32; 3] = [2, 0, 2];
    check(
        [[3, 4]],
        |tape, [x], _| tape.gather(x, &ROWS),
        |[x], row, column| x.row(ROWS[row] as usize)[column],
    );
    check([[3, 4]], |tape, [x], _| tape.columns(x, 1..3), |[x], row, column| x.row(row)[1 + column]);
    check([[3, 4]], |tape, [x], _| tape.reshape(x, 6), |[x], row, column| x[6 * row + column]);
    check(
        [[3, 2], [3, 1]],
        |tape, [a, b], _| tape.concat(a, b),
        |both, row, column| both[column / 2].row(row)[column % 2],
    );
    check([[3, 1]], |tape, _, [x]| tape.embedding(x, &ROWS), |[x], row, _| x[ROWS[row] as usize]);
    check(
        [[3, 4], [1, 4]],
        |tape, [a, b], _| tape.concat_rows(&[tape.first_rows(a, 2), b.clone()]),
        |[a, b], row, column| if row < 2 { a.row(row)[column] } else { b[column] },
    );
    check(
        [[4, 2]],
        |tape, [x], _| tape.segment_mean(x, &[2, 9, 2, 0], 3),
        |[x], row, column| [x.row(3)[column], 0.0, x.row(0)[column].midpoint(x.row(2)[column])][row],
    );
    check(
        [[3, 4], [3, 1]],
        |tape, [x, by], _| tape.scale_rows(x, by),
        |[x, by], row, column| x.row(row)[column] * by[row],
    );
}

#[test]
fn log1p_clamp_and_softmax() {
    check(
        [[3, 7]],
        |tape, [x], _| tape.apply(Function::Log1p, &tape.scale(x, 0.5)),
        |[x], row, column| (0.5 * x.row(row)[column]).ln_1p(),
    );
    check([[3, 7]], |tape, [x], _| tape.clamp_max(x, 0.25), |[x], row, column| x.row(row)[column].min(0.25));
    check(
        [[19, 1]],
        |tape, [x], _| tape.scale(&tape.softmax(x), 19.0),
        |[x], row, _| 19.0 * expected(0..19, |at| x[at], |at| f32::from(at == row)),
    );
}

#[test]
fn sparse_matmul_and_concat_all() {
    check(
        [[3, 4]],
        |tape, [x], _| tape.sparse_matmul(vec![(2, 0, 0.5), (0, 0, 1.0), (2, 1, -2.0)], 3, x),
        |[x], row, column| [x.row(0)[column], 0.0, 0.5 * x.row(0)[column] - 2.0 * x.row(1)[column]][row],
    );
    check(
        [[3, 2], [3, 2], [3, 1]],
        |tape, [a, b, c], _| tape.concat_all(&[a, b, c]),
        |parts, row, column| parts[column / 2].row(row)[column % 2],
    );
}

#[test]
fn scale_grad_scales_only_the_gradient() {
    let (parameters, [x]) = random([[2, 3]]);
    let [plain, scaled] = [1.0, 0.25].map(|by| {
        let (tape, mut gradient) = (Tape::training(&parameters, 0), Gradient::new(&parameters));
        let loss = tape.bce_with_logits(&tape.scale_grad(&tape.embedding(x, &[0, 1]), by), &[0.0; 6]);
        tape.backward(&loss, &mut gradient);
        (loss[0], gradient.norm())
    });
    assert!(plain.1 > 0.0 && scaled == (plain.0, 0.25 * plain.1));
}

#[test]
fn dropout_zeroes_its_fraction_only_in_training() {
    check([[5, 8]], |tape, [x], _| tape.dropout(x, 0.4), |[x], row, column| x.row(row)[column]);
    let (parameters, ones) = (Parameters::default(), Var::from(Matrix::new(&[1.0; 20_000], 100)));
    let tape = Tape::training(&parameters, 1);
    let (a, b) = (tape.dropout(&ones, 0.25), tape.dropout(&ones, 0.25));
    let fraction =
        |predicate: &dyn Fn(usize) -> bool| (0..19_999).filter(|&at| predicate(at)).count() as f32 / 20_000.0;
    assert!(
        (a.iter().sum::<f32>() / 20_000.0 - 1.0).abs() < 0.02
            && (fraction(&|at| a[at] == 0.0) - 0.25).abs() < 0.01
    );
    assert!((fraction(&|at| a[at] + b[at] == 0.0) - 0.0625).abs() < 0.01);
    assert!((fraction(&|at| a[at] + a[at + 1] == 0.0) - 0.0625).abs() < 0.01);
}

#[test]
fn sinusoids_pair_a_sine_with_a_cosine() {
    check(
        [[2, 5]],
        |tape, [x], _| tape.add(x, &tape.sinusoids(&[3, 900], 5, |pair| [1.0, 0.25][pair])),
        |[x], row, column| {
            let angle = [3.0f32, 900.0][row] * [1.0, 0.25, 0.0][column / 2];
            x.row(row)[column] + if column % 2 == 0 { angle.sin() } else { angle.cos() }
        },
    );
}

#[test]
fn layer_norm() {
    check(
        [[3, 19], [1, 19], [1, 19]],
        |tape, [x, ..], [_, gain, bias]| tape.layer_norm(x, gain, bias, 0.01),
        |[x, gain, bias], row, column| {
            let mean = x.row(row).iter().sum::<f32>() / 19.0;
            let stddev = (dot(x.row(row), x.row(row)) / 19.0 - mean * mean + 0.01).sqrt();
            (x.row(row)[column] - mean) / stddev * gain[column] + bias[column]
        },
    );
}

#[test]
fn lstm_cell() {
    check(
        [[2, 12], [2, 3]],
        |tape, [gates, memory], _| tape.concat_rows(&<[Var; 2]>::from(tape.lstm_cell(gates, memory))),
        |[gates, memory], row, column| {
            let gate = |part: usize| gates.row(row % 2)[3 * part + column];
            let next = sigmoid(gate(1)) * memory.row(row % 2)[column] + sigmoid(gate(0)) * gate(3).tanh();
            if row < 2 { sigmoid(gate(2)) * next.tanh() } else { next }
        },
    );
}

#[test]
fn convolution_pads_a_short_sentence() {
    const SENTENCES: [&[u32]; 2] = [&[0, 1, 2, 1, 3], &[3, 0]];
    check(
        [[4, 5], [3 * 18, 5], [1, 18]],
        |tape, [words, ..], [_, kernel, bias]| {
            tape.conv_max_pool(words, &SENTENCES.concat(), &[5, 2], kernel, bias)
        },
        |[words, kernel, bias], row, filter| {
            let tap = |(tap, &id): (usize, &u32)| dot(words.row(id as usize), kernel.row(18 * tap + filter));
            let windows = SENTENCES[row].windows(SENTENCES[row].len().min(3));
            windows.map(|ids| ids.iter().enumerate().map(tap).sum()).fold(f32::MIN, f32::max) + bias[filter]
        },
    );
}

#[test]
fn additive_attention() {
    let key_ranges = [0..3, 0..3, 3..5];
    check(
        [[3, 18], [5, 18], [1, 18], [5, 2]],
        |tape, [queries, keys, _, values], [_, _, v, _]| {
            tape.attention_pool(&tape.additive_scores(queries, keys, v, &key_ranges), values, &key_ranges)
        },
        |[queries, keys, v, values], row, column| {
            let score =
                |key| (0..18).map(|at| v[at] * (queries.row(row)[at] + keys.row(key)[at]).tanh()).sum();
            expected(key_ranges[row].clone(), score, |key| values.row(key)[column])
        },
    );
}

#[test]
fn self_attention_stays_within_each_sequence_across_tiles() {
    for (long, mask) in [(4, AttentionMask::Full), (100, AttentionMask::Full), (100, AttentionMask::Causal)] {
        check(
            [[long + 3, 12]],
            |tape, [x], _| tape.self_attention(&tape.scale(x, 2.0), 2, &[3, long], mask),
            |[x], row, column| {
                let of = |row: usize, third: usize| &x.row(row)[4 * third + column / 2 * 2..][..2];
                let score = |key| 4.0 * dot(of(row, 0), of(key, 1)) / 2f32.sqrt();
                let own = if row < 3 { 0..3 } else { 3..long + 3 };
                expected(if mask == AttentionMask::Causal { own.start..row + 1 } else { own }, score, |key| {
                    2.0 * x.row(key)[8 + column]
                })
            },
        );
    }
}

#[test]
fn attention_to_a_memory_of_other_lengths() {
    check(
        [[5, 4], [6, 8]],
        |tape, [queries, memory], _| {
            tape.cross_attention(queries, memory, 2, [&[4, 1], &[2, 4]], AttentionMask::Full)
        },
        |[queries, memory], row, column| {
            let head = column / 2 * 2..column / 2 * 2 + 2;
            let score =
                |key| dot(&queries.row(row)[head.clone()], &memory.row(key)[head.clone()]) / 2f32.sqrt();
            expected(if row < 4 { 0..2 } else { 2..6 }, score, |key| memory.row(key)[4 + column])
        },
    );
}

#[test]
fn a_strided_mask_is_causal_over_compressed_keys() {
    for (long, stride) in [(7, 3), (400, 3), (200, 1)] {
        let keys = (long - 1) / stride + 1;
        check(
            [[long + 2, 4], [keys + 2, 8]],
            |tape, [queries, memory], _| {
                tape.cross_attention(
                    queries,
                    memory,
                    2,
                    [&[2, long], &[2, keys]],
                    AttentionMask::Strided(stride),
                )
            },
            |[queries, memory], row, column| {
                let head = column / 2 * 2..column / 2 * 2 + 2;
                let score =
                    |key| dot(&queries.row(row)[head.clone()], &memory.row(key)[head.clone()]) / 2f32.sqrt();
                let first = if row < 2 { 0 } else { 2 };
                expected(first..first + (row - first) / stride + 1, score, |key| memory.row(key)[4 + column])
            },
        );
    }
}

#[test]
fn attention_to_a_long_memory_whose_scores_keep_rising() {
    const KEYS: usize = 2500;
    let rise = |key: usize| 12.0 * key as f32 / KEYS as f32;
    let rising =
        Var::from(Matrix::new(&Vec::from_iter((0..KEYS).flat_map(|key| [rise(key), 0.0, 0.0, 0.0])), 4));
    check(
        [[3, 2], [KEYS, 4]],
        |tape, [queries, memory], _| {
            tape.cross_attention(queries, &tape.add(memory, &rising), 1, [&[3], &[KEYS]], AttentionMask::Full)
        },
        |[queries, memory], row, column| {
            let score = |key| {
                (dot(queries.row(row), &memory.row(key)[..2]) + queries.row(row)[0] * rise(key)) / 2f32.sqrt()
            };
            expected(0..KEYS, score, |key| memory.row(key)[2 + column])
        },
    );
}

#[test]
fn the_kv_cache_matches_full_attention_and_clones_are_independent() {
    let (parameters, [x]) = random([[150, 12]]);
    let tape = Tape::inference(&parameters);
    let x = tape.embedding(x, &Vec::from_iter(0..150));
    let (whole, mut cache) = (tape.self_attention(&x, 2, &[150], AttentionMask::Causal), KvCache::default());
    for row in 0..150 {
        cache.clone().push(&[9.0; 8]);
        cache.push(&x.row(row)[4..]);
        let mut found = [0.0; 4];
        cache.attend(&x.row(row)[..4], 2, &mut found);
        assert!(found.iter().zip(whole.row(row)).all(|(a, b)| (a - b).abs() < 1e-5), "{row}");
    }
}

#[test]
fn routing_picks_the_top_experts_and_penalizes_an_uneven_load() {
    let (mut parameters, [logits, noise]) = random([[6, 4], [6, 4]]);
    let tape = Tape::inference(&parameters);
    let given = Var::from(Matrix::new(&[0.0, 2.0, 1.0, -1.0, 3.0, 0.0, 0.0, 1.0], 4));
    let routing = tape.route(&given, &given, 2);
    assert!(routing.experts == [1, 2, 0, 3] && routing.balance_loss.is_none());
    assert!(
        routing
            .gates
            .iter()
            .zip([1.0, -1.0, 2.0, -2.0])
            .all(|(gate, lead)| (gate - sigmoid(lead)).abs() < 1e-6)
    );
    drop(tape);

    let balance_loss = |lead: f32| {
        let logits = Matrix::new(&[lead, 0.0, 0.0, 0.0].repeat(2000), 4).into();
        Tape::training(&parameters, 0).route(&logits, &Matrix::zeros(2000, 4).into(), 1).balance_loss.unwrap()
            [0]
    };
    // Routing everything to one of four experts gives a squared coefficient of variation of 3, for importance and for
    // load.
    assert!(balance_loss(0.0) < 0.02 && (balance_loss(20.0) - 6.0).abs() < 0.01, "{}", balance_loss(20.0));

    let loss = |tape: &Tape<'_>| {
        let [logits, noise] = [logits, noise].map(|weight| tape.embedding(weight, &[0, 1, 2, 3, 4, 5]));
        let routing = tape.route(&logits, &noise, 2);
        tape.add(&tape.bce_with_logits(&routing.gates, &[1.0, 0.0].repeat(6)), &routing.balance_loss.unwrap())
    };
    assert_eq!(gradcheck(&mut parameters, loss), [""; 0]);
    device::assert_agrees(&mut parameters, 1e-4, loss);
}

#[test]
fn distances() {
    let other = || Var::from(Matrix::new(&[0.5, -1.0, 2.0, 0.0, 1.0, 0.3], 3));
    check(
        [[2, 3]],
        |tape, [x], _| tape.kl_divergence(x, &other()),
        |[x], _, _| {
            let log_prob = |x: &[f32], at: usize| x[at] - x.iter().map(|x| x.exp()).sum::<f32>().ln();
            let gap = |row, at| log_prob(x.row(row), at) - log_prob(other().row(row), at);
            (0..2).map(|row| expected(0..3, |at| x.row(row)[at], |at| gap(row, at))).sum()
        },
    );
    check(
        [[2, 3]],
        |tape, [x], _| tape.squared_error(x, &other()),
        |[x], _, _| x.iter().zip(other().iter()).map(|(a, b)| (a - b).powi(2)).sum(),
    );
    check(
        [[5, 2]],
        |tape, [x], _| tape.whitening_loss(x),
        |[x], _, _| {
            let mean = |a: usize, b: usize| x.chunks(2).map(|row| row[a] * row[b]).sum::<f32>() / 5.0;
            5.0 * ((mean(0, 0) - 1.0).powi(2) + (mean(1, 1) - 1.0).powi(2) + 2.0 * mean(0, 1).powi(2))
        },
    );
    let line = Matrix::new(&(0..200).flat_map(|at| [at as f32, 1.0]).collect::<Vec<_>>(), 2).into();
    let points = Matrix::new(&[-5.0, 0.0, 130.4, 9.0, 70.6, 1.0], 2).into();
    assert_eq!(Tape::inference(&Parameters::default()).nearest(&points, &line), [0, 130, 71]);
}

#[test]
fn straight_through_replaces_the_value_and_passes_the_gradient() {
    let (mut parameters, [x]) = random([[2, 3]]);
    let errors = gradcheck(&mut parameters, |tape| {
        let x = tape.embedding(x, &[0, 1]);
        let y =
            tape.straight_through(&x, &Matrix::new(&x.iter().map(|x| x + 1.0).collect::<Vec<_>>(), 3).into());
        assert_eq!(y[4], x[4] + 1.0);
        tape.bce_with_logits(&y, &[0.0; 6])
    });
    assert_eq!(errors, [""; 0]);
}

#[test]
fn per_row_losses_and_probabilities_agree_with_the_summed_loss() {
    let (parameters, [x, w, b]) = random([[200, 4], [37, 4], [1, 37]]);
    let (tape, targets) = (Tape::inference(&parameters), Vec::from_iter((0..200).map(|row| row % 37)));
    let x = tape.embedding(x, &Vec::from_iter(0..200));
    let (losses, mut seen) = (tape.cross_entropy_per_row(&x, w, b, &targets), 0);
    assert!((losses.iter().sum::<f32>() - tape.linear_cross_entropy(&x, w, b, &targets)[0]).abs() < 1e-2);
    tape.for_each_probs(&x, w, b, |row, probs| {
        seen += usize::from((probs[targets[row] as usize].ln() + losses[row]).abs() < 1e-4);
    });
    assert_eq!(seen, 200);
    let (uniforms, mut all_probs) = (Vec::from_iter((0..200).map(|row| row as f32 / 200.0)), Vec::new());
    tape.for_each_probs(&x, w, b, |_, probs| all_probs.push(probs.to_vec()));
    for ((id, uniform), probs) in
        tape.sample_per_row(&x, w, b, &uniforms).into_iter().zip(uniforms).zip(all_probs)
    {
        let before: f32 = probs[..id as usize].iter().sum();
        assert!((before..before + probs[id as usize]).contains(&uniform));
    }
}

#[test]
fn losses() {
    check(
        [[2, 1]],
        |tape, [x], _| tape.bce_with_logits(x, &[1.0, 0.0]),
        |[x], _, _| -sigmoid(x[0]).ln() - sigmoid(-x[1]).ln(),
    );
    check(
        [[3, 1]],
        |tape, [x], _| tape.weighted_bce_with_logits(x, &[[2.0, 0.5], [0.0, 0.0], [0.0, 1.0]]),
        |[x], _, _| -2.0 * sigmoid(x[0]).ln() - 0.5 * sigmoid(-x[0]).ln() - sigmoid(-x[2]).ln(),
    );
    check(
        [[3, 1]],
        |tape, [x], _| tape.soft_cross_entropy(x, &[0.25, 0.0, 0.75]),
        |[x], _, _| x.iter().map(|x| x.exp()).sum::<f32>().ln() - 0.25 * x[0] - 0.75 * x[2],
    );
    let is_correct = [true, false, true, false, true];
    check(
        [[5, 1]],
        |tape, [x], _| tape.marginal_nll(x, &[7..10, 0..2], &is_correct),
        |[x], _, _| {
            [0..3, 3..5]
                .map(|keys| -expected(keys, |key| x[key], |key| f32::from(is_correct[key])).ln())
                .iter()
                .sum()
        },
    );
    for rows in [2, 200] {
        let targets: Vec<u32> = (0..rows as u32).map(|row| row % 3).collect();
        check(
            [[rows, 4], [3, 4], [1, 3]],
            |tape, [x, ..], [_, w, b]| tape.linear_cross_entropy(x, w, b, &targets),
            |[x, w, b], _, _| {
                let prob = |row| {
                    expected(
                        0..3,
                        |word| dot(x.row(row), w.row(word)) + b[word],
                        |word| f32::from(word == row % 3),
                    )
                };
                (0..rows).map(|row| -prob(row).ln()).sum()
            },
        );
    }
}

#[test]
fn the_check_finds_a_missing_and_a_wrong_gradient() {
    let (mut parameters, [used, _]) = random([[1, 3], [1, 3]]);
    let errors = gradcheck(&mut parameters, |tape| {
        let x = tape.embedding(used, &[0]);
        tape.bce_with_logits(&tape.add(&x, &Matrix::clone(&x).into()), &[1.0; 3])
    });
    assert!(
        errors[0].contains("has a numerical derivative of") && errors.last().unwrap().contains("no gradient"),
        "{errors:?}"
    );
}

#[test]
fn a_frozen_tensor_gets_no_gradient_and_passes_one_on() {
    let (mut parameters, [x, w]) = random([[1, 3], [2, 3]]);
    parameters[w].lr_scale = 0.0;
    let loss =
        |tape: &Tape<'_>| tape.bce_with_logits(&tape.linear(&tape.embedding(x, &[0]), w, None), &[1.0; 2]);
    assert_eq!(gradcheck(&mut parameters, loss), [""; 0]);
    parameters[x].lr_scale = 0.0;
    let (tape, mut gradient) = (Tape::training(&parameters, 0), Gradient::new(&parameters));
    let result = loss(&tape);
    tape.backward(&result, &mut gradient);
    assert_eq!(gradient.norm(), 0.0);
}
