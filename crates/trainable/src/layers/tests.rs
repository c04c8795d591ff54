use gistr_autograd::gradcheck;
use gistr_pretrained::EncoderSizes;

use super::*;

const LENGTHS: [usize; 3] = [2, 4, 1];

/// Checks a layer's gradient on a batch of three sequences, and that batching does not change its output.
#[track_caller]
fn check<L>(
    build: impl Fn(&mut Builder<'_>) -> Result<L>,
    forward: impl Fn(&L, &Tape<'_>, &Var, &[usize]) -> Var,
) {
    let mut builder = Builder::from_seed(1);
    builder.init_range = 0.7;
    let (x, layer) = (builder.weight("x", 7, 4).unwrap(), build(&mut builder).unwrap());
    let run = |tape: &Tape<'_>, rows: &[u32], lengths: &[usize]| {
        forward(&layer, tape, &tape.embedding(x, rows), lengths)
    };
    let batched = |tape: &Tape<'_>| run(tape, &[0, 1, 2, 3, 4, 5, 6], &LENGTHS);
    let errors = gradcheck(&mut builder.parameters, |tape| {
        let y = batched(tape);
        tape.bce_with_logits(&y, &(0..y.len()).map(|index| (index % 3) as f32 / 2.0).collect::<Vec<_>>())
    });
    assert_eq!(errors, [""; 0]);
    let tape = Tape::inference(&builder.parameters);
    let unbatched = [&[0, 1][..], &[2, 3, 4, 5], &[6]].map(|rows| run(&tape, rows, &[rows.len()]));
    assert_eq!(batched(&tape)[..], tape.concat_rows(&unbatched)[..]);
}

#[test]
fn linear() {
    check(|builder| Linear::new(builder, "linear", 4, 3), |layer, tape, x, _| layer.forward(tape, x));
}

#[test]
fn lstm_with_its_final_state_as_the_initial_state_of_a_second_pass() {
    check(
        |builder| Lstm::new(builder, "lstm", 4, 3),
        |lstm, tape, x, lengths| {
            let packed = PackedSequence::new(lengths);
            let (_, last) = lstm.forward(tape, x, &packed, &lstm.zero_state(lengths.len()));
            lstm.forward(tape, x, &packed, &last).0
        },
    );
}

#[test]
fn additive_attention() {
    check(
        |builder| AdditiveAttention::new(builder, "z", 4),
        |layer, tape, x, lengths| {
            let key_ranges = crate::architectures::key_ranges(lengths, lengths);
            tape.attention_pool(&layer.scores(tape, x, x, &key_ranges), x, &key_ranges)
        },
    );
}

#[test]
fn transformer_block() {
    let sizes = EncoderSizes {
        vocab_size: 1,
        max_positions: 1,
        hidden_size: 4,
        intermediate_size: 6,
        num_layers: 1,
        num_heads: 2,
        layer_norm_eps: 1e-5,
    };
    check(
        |builder| TransformerBlock::new(builder, "block", &sizes),
        |block, tape, x, lengths| block.forward(tape, x, lengths, 0.1),
    );
}
