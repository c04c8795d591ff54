//! The differentiable forward pass. It must compute what inference does in `gistr_extract::salience`; a test compares
//! the two.
//!
//! ```text
//! sentence MLP   [mean embedding, first embedding, features]            -> a logit, and channels
//! message        [scaled softmax of the logits, squared channels]
//! pool           the messages of a term's or pair's occurrences, summed and squashed
//! term MLP       [embedding, pool, features]                            -> logits of its uses, and channels
//! pair MLP       [first term's outputs, second term's, pool, features]  -> a logit
//! word MLP       [context embeddings, clause's mean embedding, features] -> a logit
//! ```

use gistr_autograd::{Function, Matrix, Parameter, Tape, Var};
use gistr_extract::salience::{EMBEDDING_DIM, Example, MAX_SQUASHED, PROBABILITY_SCALE, UNKNOWN, mean_scale};

use super::loss::Sample;
use super::weights::Network;

/// Added to the logit of a sentence that cannot be selected.
const MASKED: f32 = -1e9;

/// The outputs of the four MLPs, with a row for each sentence, term, pair or word.
pub(super) struct Outputs {
    /// The sentences' logits, masked outside the body.
    pub sentence_logits: Var,
    pub terms: Var,
    /// `None` if the example has no pairs.
    pub pair_logits: Option<Var>,
    /// `None` if the example has no shortened sentences.
    pub word_logits: Option<Var>,
}

impl Network {
    pub fn forward(&self, tape: &Tape<'_>, sample: &Sample) -> Outputs {
        let (example, [sentence_mlp, term_mlp, pair_mlp, _]) = (&sample.example, &self.mlps);
        let embeddings = embed(tape, self.term_embeddings, &example.term_rows, sample.embedding_grad_scale);

        let count = example.sentences.len();
        let bags = tokens(example).map(|(sentence, token)| {
            (sentence, example.tokens[token], mean_scale(example.sentences[sentence as usize].len()))
        });
        let firsts = (0..)
            .zip(&example.sentences)
            .filter_map(|(sentence, tokens)| Some((sentence, example.tokens[tokens.clone().next()?], 1.0)));
        let mean = tape.sparse_matmul(bags.collect(), count, &embeddings);
        let first = tape.sparse_matmul(firsts.collect(), count, &embeddings);
        let sentences = mlp(tape, sentence_mlp, &[&mean, &first, &constant(&example.sentence_features)]);
        let mask =
            Vec::from_iter(example.is_body.iter().map(|&is_body| [if is_body { 0.0 } else { MASKED }]));
        let sentence_logits = tape.add(&tape.columns(&sentences, 0..1), &constant(&mask));
        let messages = tape.concat_all(&[
            &tape.scale(&tape.softmax(&sentence_logits), PROBABILITY_SCALE),
            &tape.apply(Function::Square, &tape.columns(&sentences, 1..sentences.columns)),
        ]);

        let occurrences = tokens(example).map(|(sentence, token)| (example.tokens[token], sentence, 1.0));
        let pools = pool(tape, occurrences.collect(), example.term_rows.len(), &messages);
        let terms = mlp(tape, term_mlp, &[&embeddings, &pools, &constant(&example.term_features)]);

        let pair_logits = (!example.pair_terms.is_empty()).then(|| {
            let occurrences = tokens(example)
                .filter_map(|(sentence, token)| Some((example.token_pairs[token]?, sentence, 1.0)));
            let pools = pool(tape, occurrences.collect(), example.pair_terms.len(), &messages);
            let both =
                tape.reshape(&tape.gather(&terms, example.pair_terms.as_flattened()), 2 * terms.columns);
            mlp(tape, pair_mlp, &[&both, &pools, &constant(&example.pair_features)])
        });
        Outputs { sentence_logits, terms, pair_logits, word_logits: self.word_logits(tape, sample) }
    }

    fn word_logits(&self, tape: &Tape<'_>, sample: &Sample) -> Option<Var> {
        let (words, [.., word_mlp]) = (&sample.example.words, &self.mlps);
        let embed = |rows: Vec<u32>| embed(tape, self.word_embeddings, &rows, sample.embedding_grad_scale);
        let context_width = words.first()?.context_rows.len() * EMBEDDING_DIM;
        let context =
            tape.reshape(&embed(words.iter().flat_map(|word| word.context_rows).collect()), context_width);

        let clauses = Vec::from_iter(words.iter().map(|word| word.clause));
        let lengths = Vec::from_iter(clauses.chunk_by(|a, b| a == b).map(<[_]>::len));
        let bags =
            (0..).zip(&clauses).map(|(word, &clause)| (clause, word, mean_scale(lengths[clause as usize])));
        let means = tape.sparse_matmul(
            bags.collect(),
            lengths.len(),
            &embed(words.iter().map(|word| word.row).collect()),
        );

        let features = constant(&Vec::from_iter(words.iter().map(|word| word.features)));
        Some(mlp(tape, word_mlp, &[&context, &tape.gather(&means, &clauses), &features]))
    }
}

/// Each token's sentence and its own index.
fn tokens(example: &Example) -> impl Iterator<Item = (u32, usize)> {
    (0..)
        .zip(&example.sentences)
        .flat_map(|(sentence, tokens)| tokens.clone().map(move |token| (sentence, token)))
}

fn constant<const N: usize>(rows: &[[f32; N]]) -> Var {
    Matrix::new(rows.as_flattened(), N).into()
}

/// Looks up `rows` in `table`. An unknown word gets zeros and no gradient, like a padding index.
fn embed(tape: &Tape<'_>, table: Parameter, rows: &[u32], grad_scale: f32) -> Var {
    let (places, known): (Vec<u32>, Vec<u32>) =
        (0..).zip(rows.iter().copied()).filter(|&(_, row)| row != UNKNOWN).unzip();
    let embeddings = tape.scale_grad(&tape.embedding(table, &known), grad_scale);
    tape.sparse_matmul(
        places.into_iter().zip(0..).map(|(to, from)| (to, from, 1.0)).collect(),
        rows.len(),
        &embeddings,
    )
}

fn pool(tape: &Tape<'_>, occurrences: Vec<(u32, u32, f32)>, rows: usize, messages: &Var) -> Var {
    let sums = tape.sparse_matmul(occurrences, rows, messages);
    tape.clamp_max(&tape.scale(&tape.apply(Function::Log1p, &sums), 0.5), MAX_SQUASHED)
}

/// Runs linear layers, with ReLU between them, on the concatenation of `inputs`.
fn mlp(tape: &Tape<'_>, layers: &[[Parameter; 2]], inputs: &[&Var]) -> Var {
    layers.iter().enumerate().fold(tape.concat_all(inputs), |x, (depth, &[weight, bias])| {
        let x = if depth > 0 { tape.apply(Function::Relu, &x) } else { x };
        tape.linear(&x, weight, Some(bias))
    })
}
