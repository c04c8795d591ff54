//! Each operation's result against its definition, and its gradient against finite differences.

use gistr_autograd::{
    Function, Gradient, Matrix, Parameter, Parameters, Past, Sight, Tape, Var, gradient_faults,
};

fn random<const N: usize>(shapes: [[usize; 2]; N]) -> (Parameters, [Parameter; N]) {
    let (mut parameters, mut random) = (Parameters::default(), fastrand::Rng::with_seed(3));
    let handles = shapes.map(|shape| {
        let values = (0..shape[0] * shape[1]).map(|_| 2.0 * random.f32() - 1.0).collect();
        parameters.add(&format!("tensor {} of {shape:?}", parameters.tensors.len()), shape, values)
    });
    (parameters, handles)
}

/// Runs `operation` on tensors of these shapes, given both as results and as weights.
#[track_caller]
fn check<const N: usize>(
    shapes: [[usize; 2]; N],
    operation: impl Fn(&Tape<'_>, &[Var; N], [Parameter; N]) -> Var,
    definition: impl Fn(&[Var; N], usize, usize) -> f32,
) {
    let (mut parameters, handles) = random(shapes);
    let inputs = |tape: &Tape<'_>| {
        std::array::from_fn(|at| tape.look_up(handles[at], &(0..shapes[at][0] as u32).collect::<Vec<_>>()))
    };
    let tape = Tape::reading(&parameters);
    let (x, y) = (inputs(&tape), operation(&tape, &inputs(&tape), handles));
    for (at, found) in y.iter().enumerate() {
        let expected = definition(&x, at / y.columns, at % y.columns);
        assert!(
            (found - expected).abs() < 1e-4 * expected.abs().max(1.0),
            "element {at}: {found} is not {expected}"
        );
    }
    drop(tape);
    let faults = gradient_faults(&mut parameters, |tape| {
        let y = tape.scale(&operation(tape, &inputs(tape), handles), 0.7);
        let targets: Vec<f32> = (0..y.len()).map(|at| (at * 5 % 7) as f32 / 7.0).collect();
        if y.len() == 1 { y } else { tape.binary_loss(&y, &targets) }
    });
    assert_eq!(faults, [""; 0]);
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
    let below = |x: f32| {
        0.5 + (0..2000).map(|at| (-(x * (at as f32 + 0.5) / 2000.0).powi(2) / 2.0).exp()).sum::<f32>() * x
            / 2000.0
            / std::f32::consts::TAU.sqrt()
    };
    let functions: [(Function, &dyn Fn(f32) -> f32); 4] = [
        (Function::Tanh, &f32::tanh),
        (Function::SaturatingSigmoid, &|x| (1.2 * sigmoid(x) - 0.1).clamp(0.0, 1.0)),
        (Function::Sigmoid, &sigmoid),
        (Function::Gelu, &|x| x * below(x)),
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
fn moving_and_scaling_rows() {
    const ROWS: [u32; 3] = [2, 0, 2];
    check([[3, 4]], |tape, [x], _| tape.pick(x, &ROWS), |[x], row, column| x.row(ROWS[row] as usize)[column]);
    check([[3, 4]], |tape, [x], _| tape.columns(x, 1..3), |[x], row, column| x.row(row)[1 + column]);
    check([[3, 4]], |tape, [x], _| tape.reshape(x, 6), |[x], row, column| x[6 * row + column]);
    check(
        [[3, 2], [3, 1]],
        |tape, [a, b], _| tape.beside(a, b),
        |both, row, column| both[column / 2].row(row)[column % 2],
    );
    check([[3, 1]], |tape, _, [x]| tape.look_up(x, &ROWS), |[x], row, _| x[ROWS[row] as usize]);
    check(
        [[3, 4], [1, 4]],
        |tape, [a, b], _| tape.stack(&[tape.first_rows(a, 2), b.clone()]),
        |[a, b], row, column| if row < 2 { a.row(row)[column] } else { b[column] },
    );
    check(
        [[4, 2]],
        |tape, [x], _| tape.mean_by(x, &[2, 9, 2, 0], 3),
        |[x], row, column| [x.row(3)[column], 0.0, x.row(0)[column].midpoint(x.row(2)[column])][row],
    );
    check(
        [[3, 4], [3, 1]],
        |tape, [x, by], _| tape.scale_rows(x, by),
        |[x, by], row, column| x.row(row)[column] * by[row],
    );
}

#[test]
fn dropout_drops_its_share_only_while_learning() {
    check([[5, 8]], |tape, [x], _| tape.dropout(x, 0.4), |[x], row, column| x.row(row)[column]);
    let (parameters, ones) = (Parameters::default(), Var::from(Matrix::new(&[1.0; 20_000], 100)));
    let tape = Tape::learning(&parameters, 1);
    let (a, b) = (tape.dropout(&ones, 0.25), tape.dropout(&ones, 0.25));
    let share = |is_so: &dyn Fn(usize) -> bool| (0..19_999).filter(|&at| is_so(at)).count() as f32 / 20_000.0;
    assert!(
        (a.iter().sum::<f32>() / 20_000.0 - 1.0).abs() < 0.02
            && (share(&|at| a[at] == 0.0) - 0.25).abs() < 0.01
    );
    assert!((share(&|at| a[at] + b[at] == 0.0) - 0.0625).abs() < 0.01);
    assert!((share(&|at| a[at] + a[at + 1] == 0.0) - 0.0625).abs() < 0.01);
}

#[test]
fn norm() {
    check(
        [[3, 19], [1, 19], [1, 19]],
        |tape, [x, ..], [_, gain, bias]| tape.norm(x, gain, bias, 0.01),
        |[x, gain, bias], row, column| {
            let mean = x.row(row).iter().sum::<f32>() / 19.0;
            let spread = (dot(x.row(row), x.row(row)) / 19.0 - mean * mean + 0.01).sqrt();
            (x.row(row)[column] - mean) / spread * gain[column] + bias[column]
        },
    );
}

#[test]
fn lstm_cell() {
    check(
        [[2, 12], [2, 3]],
        |tape, [gates, memory], _| tape.stack(&<[Var; 2]>::from(tape.lstm_cell(gates, memory))),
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
            tape.convolve(words, &SENTENCES.concat(), &[5, 2], kernel, bias)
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
    let pairing = [0..3, 0..3, 3..5];
    check(
        [[3, 18], [5, 18], [1, 18], [5, 2]],
        |tape, [queries, keys, _, values], [_, _, v, _]| {
            tape.mix(&tape.additive_scores(queries, keys, v, &pairing), values, &pairing)
        },
        |[queries, keys, v, values], row, column| {
            let score =
                |key| (0..18).map(|at| v[at] * (queries.row(row)[at] + keys.row(key)[at]).tanh()).sum();
            expected(pairing[row].clone(), score, |key| values.row(key)[column])
        },
    );
}

#[test]
fn self_attention_keeps_to_each_sequence_across_bands() {
    for (long, sight) in [(4, Sight::All), (100, Sight::All), (100, Sight::Past)] {
        check(
            [[long + 3, 12]],
            |tape, [x], _| tape.attend(&tape.scale(x, 2.0), 2, &[3, long], sight),
            |[x], row, column| {
                let of = |row: usize, third: usize| &x.row(row)[4 * third + column / 2 * 2..][..2];
                let score = |key| 4.0 * dot(of(row, 0), of(key, 1)) / 2f32.sqrt();
                let own = if row < 3 { 0..3 } else { 3..long + 3 };
                expected(if sight == Sight::Past { own.start..row + 1 } else { own }, score, |key| {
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
        |tape, [queries, memory], _| tape.attend_to(queries, memory, 2, [&[4, 1], &[2, 4]], Sight::All),
        |[queries, memory], row, column| {
            let head = column / 2 * 2..column / 2 * 2 + 2;
            let score =
                |key| dot(&queries.row(row)[head.clone()], &memory.row(key)[head.clone()]) / 2f32.sqrt();
            expected(if row < 4 { 0..2 } else { 2..6 }, score, |key| memory.row(key)[4 + column])
        },
    );
}

#[test]
fn a_strided_query_sees_the_keys_up_to_its_own_share() {
    for (long, stride) in [(7, 3), (400, 3), (200, 1)] {
        let keys = (long - 1) / stride + 1;
        check(
            [[long + 2, 4], [keys + 2, 8]],
            |tape, [queries, memory], _| {
                tape.attend_to(queries, memory, 2, [&[2, long], &[2, keys]], Sight::Strided(stride))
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
            tape.attend_to(queries, &tape.add(memory, &rising), 1, [&[3], &[KEYS]], Sight::All)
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
fn kept_keys_give_what_attention_does_and_a_clone_goes_its_own_way() {
    let (parameters, [x]) = random([[150, 12]]);
    let tape = Tape::reading(&parameters);
    let x = tape.look_up(x, &Vec::from_iter(0..150));
    let (whole, mut past) = (tape.attend(&x, 2, &[150], Sight::Past), Past::default());
    for row in 0..150 {
        past.clone().push(&[9.0; 8]);
        past.push(&x.row(row)[4..]);
        let mut found = [0.0; 4];
        past.attend(&x.row(row)[..4], 2, &mut found);
        assert!(found.iter().zip(whole.row(row)).all(|(a, b)| (a - b).abs() < 1e-5), "{row}");
    }
}

#[test]
fn a_row_goes_to_its_best_experts_and_an_uneven_load_costs() {
    let (mut parameters, [logits, noise]) = random([[6, 4], [6, 4]]);
    let tape = Tape::reading(&parameters);
    let given = Var::from(Matrix::new(&[0.0, 2.0, 1.0, -1.0, 3.0, 0.0, 0.0, 1.0], 4));
    let routing = tape.route(&given, &given, 2);
    assert!(routing.experts == [1, 2, 0, 3] && routing.imbalance.is_none());
    assert!(
        routing
            .gates
            .iter()
            .zip([1.0, -1.0, 2.0, -2.0])
            .all(|(gate, lead)| (gate - sigmoid(lead)).abs() < 1e-6)
    );
    drop(tape);

    let imbalance = |lead: f32| {
        let logits = Matrix::new(&[lead, 0.0, 0.0, 0.0].repeat(2000), 4).into();
        Tape::learning(&parameters, 0).route(&logits, &Matrix::zeros(2000, 4).into(), 1).imbalance.unwrap()[0]
    };
    // All at one of four has a squared coefficient of variation of 3, for importance and for load.
    assert!(imbalance(0.0) < 0.02 && (imbalance(20.0) - 6.0).abs() < 0.01, "{}", imbalance(20.0));

    let faults = gradient_faults(&mut parameters, |tape| {
        let [logits, noise] = [logits, noise].map(|weight| tape.look_up(weight, &[0, 1, 2, 3, 4, 5]));
        let routing = tape.route(&logits, &noise, 2);
        tape.add(&tape.binary_loss(&routing.gates, &[1.0, 0.0].repeat(6)), &routing.imbalance.unwrap())
    });
    assert_eq!(faults, [""; 0]);
}

#[test]
fn distances() {
    let other = || Matrix::new(&[0.5, -1.0, 2.0, 0.0, 1.0, 0.3], 3);
    check(
        [[2, 3]],
        |tape, [x], _| tape.divergence(x, &other()),
        |[x], _, _| {
            let log_chance = |x: &[f32], at: usize| x[at] - x.iter().map(|x| x.exp()).sum::<f32>().ln();
            let gap = |row, at| log_chance(x.row(row), at) - log_chance(other().row(row), at);
            (0..2).map(|row| expected(0..3, |at| x.row(row)[at], |at| gap(row, at))).sum()
        },
    );
    check(
        [[2, 3]],
        |tape, [x], _| tape.squared_loss(x, &other()),
        |[x], _, _| x.iter().zip(other().iter()).map(|(a, b)| (a - b).powi(2)).sum(),
    );
    check(
        [[5, 2]],
        |tape, [x], _| tape.whiteness_loss(x),
        |[x], _, _| {
            let mean = |a: usize, b: usize| x.chunks(2).map(|row| row[a] * row[b]).sum::<f32>() / 5.0;
            5.0 * ((mean(0, 0) - 1.0).powi(2) + (mean(1, 1) - 1.0).powi(2) + 2.0 * mean(0, 1).powi(2))
        },
    );
    let line = Matrix::new(&(0..200).flat_map(|at| [at as f32, 1.0]).collect::<Vec<_>>(), 2);
    assert_eq!(Matrix::new(&[-5.0, 0.0, 130.4, 9.0, 70.6, 1.0], 2).nearest(&line), [0, 130, 71]);
}

#[test]
fn a_stand_in_has_its_own_value_and_passes_its_slope_on() {
    let (mut parameters, [x]) = random([[2, 3]]);
    let faults = gradient_faults(&mut parameters, |tape| {
        let x = tape.look_up(x, &[0, 1]);
        let y = tape.stand_in(&x, Matrix::new(&x.iter().map(|x| x + 1.0).collect::<Vec<_>>(), 3));
        assert_eq!(y[4], x[4] + 1.0);
        tape.binary_loss(&y, &[0.0; 6])
    });
    assert_eq!(faults, [""; 0]);
}

#[test]
fn each_rows_loss_and_chances_agree_with_the_summed_loss() {
    let (parameters, [x, w, b]) = random([[200, 4], [37, 4], [1, 37]]);
    let (tape, targets) = (Tape::reading(&parameters), Vec::from_iter((0..200).map(|row| row % 37)));
    let x = tape.look_up(x, &Vec::from_iter(0..200));
    let (losses, mut seen) = (tape.row_losses(&x, w, b, &targets), 0);
    assert!((losses.iter().sum::<f32>() - tape.vocabulary_loss(&x, w, b, &targets)[0]).abs() < 1e-2);
    tape.each_chances(&x, w, b, |row, chances| {
        seen += usize::from((chances[targets[row] as usize].ln() + losses[row]).abs() < 1e-4);
    });
    assert_eq!(seen, 200);
}

#[test]
fn losses() {
    check(
        [[2, 1]],
        |tape, [x], _| tape.binary_loss(x, &[1.0, 0.0]),
        |[x], _, _| -sigmoid(x[0]).ln() - sigmoid(-x[1]).ln(),
    );
    let is_right = [true, false, true, false, true];
    check(
        [[5, 1]],
        |tape, [x], _| tape.choice_loss(x, &[7..10, 0..2], &is_right),
        |[x], _, _| {
            [0..3, 3..5]
                .map(|keys| -expected(keys, |key| x[key], |key| f32::from(is_right[key])).ln())
                .iter()
                .sum()
        },
    );
    for rows in [2, 200] {
        let targets: Vec<u32> = (0..rows as u32).map(|row| row % 3).collect();
        check(
            [[rows, 4], [3, 4], [1, 3]],
            |tape, [x, ..], [_, w, b]| tape.vocabulary_loss(x, w, b, &targets),
            |[x, w, b], _, _| {
                let chance = |row| {
                    expected(
                        0..3,
                        |word| dot(x.row(row), w.row(word)) + b[word],
                        |word| f32::from(word == row % 3),
                    )
                };
                (0..rows).map(|row| -chance(row).ln()).sum()
            },
        );
    }
}

#[test]
fn the_check_finds_a_missing_and_a_wrong_gradient() {
    let (mut parameters, [used, _]) = random([[1, 3], [1, 3]]);
    let faults = gradient_faults(&mut parameters, |tape| {
        let x = tape.look_up(used, &[0]);
        tape.binary_loss(&tape.add(&x, &Matrix::clone(&x).into()), &[1.0; 3])
    });
    assert!(
        faults[0].contains("has a slope of") && faults.last().unwrap().contains("no gradient"),
        "{faults:?}"
    );
}

#[test]
fn a_frozen_tensor_gets_no_gradient_and_passes_one_on() {
    let (mut parameters, [x, w]) = random([[1, 3], [2, 3]]);
    parameters[w].pace = 0.0;
    let loss = |tape: &Tape<'_>| tape.binary_loss(&tape.linear(&tape.look_up(x, &[0]), w, None), &[1.0; 2]);
    assert_eq!(gradient_faults(&mut parameters, loss), [""; 0]);
    parameters[x].pace = 0.0;
    let (tape, mut gradient) = (Tape::learning(&parameters, 0), Gradient::new(&parameters));
    let result = loss(&tape);
    tape.backward(&result, &mut gradient);
    assert_eq!(gradient.norm(), 0.0);
}
