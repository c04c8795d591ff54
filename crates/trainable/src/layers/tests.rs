use gistr_autograd::gradient_faults;
use gistr_pretrained::EncoderSizes;

use super::*;

const LENGTHS: [usize; 3] = [2, 4, 1];

/// Checks the gradient of a layer over three sequences, and that each sequence gets what it would get alone.
#[track_caller]
fn check<L>(
    build: impl Fn(&mut Builder<'_>) -> Result<L>,
    forward: impl Fn(&L, &Tape<'_>, &Var, &[usize]) -> Var,
) {
    let mut builder = Builder::fresh(1);
    builder.spread = 0.7;
    let (x, layer) = (builder.weight("x", 7, 4).unwrap(), build(&mut builder).unwrap());
    let run = |tape: &Tape<'_>, rows: &[u32], lengths: &[usize]| {
        forward(&layer, tape, &tape.look_up(x, rows), lengths)
    };
    let all = |tape: &Tape<'_>| run(tape, &[0, 1, 2, 3, 4, 5, 6], &LENGTHS);
    let faults = gradient_faults(&mut builder.parameters, |tape| {
        let y = all(tape);
        tape.binary_loss(&y, &(0..y.len()).map(|at| (at % 3) as f32 / 2.0).collect::<Vec<_>>())
    });
    assert_eq!(faults, [""; 0]);
    let tape = Tape::reading(&builder.parameters);
    let alone = [&[0, 1][..], &[2, 3, 4, 5], &[6]].map(|rows| run(&tape, rows, &[rows.len()]));
    assert_eq!(all(&tape)[..], tape.stack(&alone)[..]);
}

#[test]
fn linear() {
    check(|builder| Linear::new(builder, "linear", 4, 3), |layer, tape, x, _| layer.forward(tape, x));
}

#[test]
fn lstm_with_its_last_state_as_the_first_of_another_pass() {
    check(
        |builder| Lstm::new(builder, "lstm", 4, 3),
        |lstm, tape, x, lengths| {
            let timetable = Timetable::new(lengths);
            let (_, last) = lstm.forward(tape, x, &timetable, &lstm.blank(lengths.len()));
            lstm.forward(tape, x, &timetable, &last).0
        },
    );
}

#[test]
fn additive_attention() {
    check(
        |builder| Additive::new(builder, "z", 4),
        |layer, tape, x, lengths| {
            let pairing = crate::architectures::pairing(lengths, lengths);
            tape.mix(&layer.scores(tape, x, x, &pairing), x, &pairing)
        },
    );
}

#[test]
fn transformer_block() {
    let sizes =
        EncoderSizes { subwords: 1, positions: 1, width: 4, inner: 6, layers: 1, heads: 2, epsilon: 1e-5 };
    check(
        |builder| Block::new(builder, "block", &sizes),
        |block, tape, x, lengths| block.forward(tape, x, lengths, 0.1),
    );
}
