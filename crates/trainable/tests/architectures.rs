//! Every architecture can overfit one batch, and reproduces that batch at inference. The gradients of the
//! language models are checked in `language.rs`, those of the article models in `articles.rs`, and the rest
//! here.

use std::ops::ControlFlow;

use gistr_autograd::{Gradient, Optimizer, Parameters, Tape, Update, gradcheck};
use gistr_extract::salience::{Model, Shortlist};
use gistr_extract::{Context, Granularity, Input};
use gistr_pretrained::{
    Checkpoint, Embedder, EncoderWeights, FinishReason, Hardware, Precision, Runtime, Search,
};
use gistr_text::{Document, Layout};
use gistr_trainable::architectures::bi_lm::BiLm;
use gistr_trainable::architectures::cot::Cot;
use gistr_trainable::architectures::decoder::SummaryGenerator;
use gistr_trainable::architectures::encoder::{self, Encoder};
use gistr_trainable::architectures::language::{self, LanguageModel, Line};
use gistr_trainable::architectures::latent::Latent;
use gistr_trainable::architectures::lreg::Lreg;
use gistr_trainable::architectures::lstm_lm::LstmLm;
use gistr_trainable::architectures::nn_abs::NnAbs;
use gistr_trainable::architectures::nn_se::NnSe;
use gistr_trainable::architectures::nn_we::NnWe;
use gistr_trainable::architectures::seq2seq;
use gistr_trainable::architectures::transformer_lm::TransformerLm;
use gistr_trainable::articles::{ArticleNetwork, SubwordTokenizer};
use gistr_trainable::text::{TokenizedDocument, Vocabulary};
use gistr_trainable::{Architecture, Builder, Config, Error, Objective, TrainingExample};
use serde_json::json;

const ROWS: [(&[&str], &[bool], &str); 2] = [
    (
        &[
            "Rain fell.",
            "The old dam at Ashby held through the storm, crews said.",
            "Two roads were shut by the storm.",
        ],
        &[false, true, false],
        "The dam at Ashby held.\nroads shut.",
    ),
    (
        &["The ferry to Elm leaves at noon from the new quay.", "Dogs go free."],
        &[true, false],
        "ferry to Elm leaves at noon.",
    ),
];

fn sentences(row: usize) -> Vec<String> {
    ROWS[row].0.iter().map(|&text| text.to_owned()).collect()
}

fn config<C: Config>(context: bool) -> C {
    let config = json!({
        "vocabulary": 100, "word_size": 6, "sentence_size": 5, "document_size": 12, "widths": [1, 2, 4],
        "longest_sentence": 20, "dropout": 0.05, "spread": 0.5, "anonymize": true,
        "hidden_size": 6, "most_sentences": 10, "curriculum": 0.5,
        "attention_size": 16, "most_words": 100, "shortest_summary": 2, "longest_summary": 20,
        "context": context, "output_size": 16, "output_vocabulary": 100,
    });
    C::deserialize(config).unwrap()
}

fn vocabulary() -> Vocabulary {
    let keys = (0..ROWS.len()).flat_map(|row| {
        let sentences = sentences(row);
        TokenizedDocument::new(&sentences, true)
            .sentences
            .concat()
            .into_iter()
            .map(|word| word.key.into_owned())
            .collect::<Vec<_>>()
    });
    Vocabulary::from_counts(keys.map(|key| (key, 2)).collect::<std::collections::HashMap<_, _>>(), 100)
}

/// Trains on `examples` until their loss is a twentieth of what it was, and returns the trained parameters.
/// `before_step` receives each step's number and the parameters at that point.
#[track_caller]
fn overfit<O: Objective>(
    model: &O,
    mut parameters: Parameters,
    examples: &[O::Example],
    steps: usize,
    learning_rate: f32,
    mut before_step: impl FnMut(usize, &mut Parameters),
) -> Parameters {
    let batch = Vec::from_iter(examples);
    let num_predictions = examples.iter().map(TrainingExample::num_predictions).sum::<usize>() as f32;
    let mean_loss =
        |parameters: &Parameters| model.loss(&Tape::inference(parameters), &batch, 1.0)[0] / num_predictions;
    let (mut adam, mut gradient, initial_loss) =
        (Optimizer::new(&parameters), Gradient::new(&parameters), mean_loss(&parameters));
    for step in 0..steps {
        before_step(step, &mut parameters);
        let (tape, progress) = (Tape::training(&parameters, step as u64), step as f32 / steps as f32);
        let mut loss = model.loss(&tape, &batch, progress);
        // An auxiliary loss trains other parameters than the main one, so the two can share an update.
        if let Some(auxiliary) = model.auxiliary_loss(&tape, &batch) {
            loss = tape.add(&loss, &auxiliary);
        }
        tape.backward(&loss, &mut gradient);
        let rate = learning_rate * (1.0 - progress);
        adam.step(
            &mut parameters,
            &mut gradient,
            Update { step, learning_rate: rate, grad_scale: num_predictions.recip(), weight_decay: 0.0 },
        );
    }
    let final_loss = mean_loss(&parameters);
    assert!(final_loss < 0.05 * initial_loss, "from {initial_loss} to {final_loss}");
    parameters
}

/// Like [`overfit`], but also checks the gradients, and that batching does not change the loss.
#[track_caller]
fn check_and_overfit<O: Objective>(
    model: &O,
    builder: Builder<'_>,
    examples: &[O::Example],
    steps: usize,
    learning_rate: f32,
) -> Parameters {
    let batch = Vec::from_iter(examples);
    let num_predictions = examples.iter().map(TrainingExample::num_predictions).sum::<usize>() as f32;
    overfit(model, builder.parameters, examples, steps, learning_rate, |step, parameters| {
        // The check waits two steps, because no gradient flows through a zero-initialized layer.
        if step == 2 {
            assert_eq!(gradcheck(parameters, |tape| model.loss(tape, &batch, 0.25)), [""; 0]);
            let loss = |batch: &[&O::Example]| model.loss(&Tape::inference(parameters), batch, 1.0)[0];
            let unbatched: f32 = batch.chunks(1).map(loss).sum();
            assert!((unbatched / num_predictions - loss(&batch) / num_predictions).abs() < 1e-4);
        }
    })
}

#[track_caller]
fn assert_chooses_the_labelled(probabilities: impl Fn(&[String]) -> Vec<f32>) {
    for (row, (_, labels, _)) in ROWS.iter().enumerate() {
        assert_eq!(
            probabilities(&sentences(row)).iter().map(|&probability| probability > 0.5).collect::<Vec<_>>(),
            *labels
        );
    }
}

#[track_caller]
fn assert_generates_the_summaries(model: &impl SummaryGenerator, parameters: &Parameters) {
    for (search, (row, (.., summary))) in
        [1, 4].into_iter().flat_map(|beams| ROWS.iter().enumerate().map(move |row| (beams, row)))
    {
        let mut decoding = model.decoder().default_decoding();
        decoding.search = Search::Beams(search);
        let (text, ending) = model.generate(parameters, &sentences(row), &decoding).unwrap();
        assert_eq!((text.to_lowercase(), ending), (summary.to_lowercase(), FinishReason::Eos));
        assert!(text.contains(["Ashby", "Elm"][row]));
    }
}

#[test]
fn lreg() {
    let mut builder = Builder::from_seed(0);
    let model = Lreg::new(None, &mut builder).unwrap();
    let parameters = check_and_overfit(
        &model,
        builder,
        &[0, 1].map(|row| model.example(&sentences(row), ROWS[row].1).unwrap()),
        300,
        0.3,
    );
    assert_chooses_the_labelled(|sentences| model.probabilities(&parameters, sentences).unwrap());
}

#[test]
fn nn_se() {
    let mut builder = Builder::from_seed(0);
    let model = NnSe::new(config(true), vocabulary(), &mut builder).unwrap();
    let parameters = check_and_overfit(
        &model,
        builder,
        &[0, 1].map(|row| model.example(&sentences(row), ROWS[row].1)),
        100,
        0.03,
    );
    assert_chooses_the_labelled(|sentences| model.probabilities(&parameters, sentences).unwrap());
}

#[test]
fn nn_se_uses_teacher_forcing_only_during_its_curriculum() {
    let mut builder = Builder::from_seed(0);
    let model = NnSe::new(config(true), vocabulary(), &mut builder).unwrap();
    // Without teacher forcing, one label's effect on the loss does not depend on the other labels.
    let interaction = |progress| {
        let loss = |labels: [bool; 2]| {
            model.loss(
                &Tape::inference(&builder.parameters),
                &[&model.example(&sentences(1), &labels)],
                progress,
            )[0]
        };
        (loss([true, true]) - loss([true, false]) - loss([false, true]) + loss([false, false])).abs()
    };
    assert!(interaction(0.0) > interaction(0.25) && interaction(0.25) > 1e-3 && interaction(0.5) < 1e-5);
}

#[test]
fn nn_we_with_context_and_by_the_papers_formula() {
    let build = |context| {
        let mut builder = Builder::from_seed(0);
        let model = NnWe::new(config(context), vocabulary(), &mut builder).unwrap();
        ([0, 1].map(|row| model.example(&sentences(row), ROWS[row].2).unwrap()), model, builder)
    };
    let (examples, model, builder) = build(true);
    assert_generates_the_summaries(&model, &check_and_overfit(&model, builder, &examples, 300, 0.03));
    assert!(model.example(&sentences(0), "nothing shared").is_none());

    // The paper's formula knows the generated prefix only through its sentence attention, so it cannot
    // overfit.
    let (examples, model, mut builder) = build(false);
    assert_eq!(
        gradcheck(&mut builder.parameters, |tape| model.loss(tape, &Vec::from_iter(&examples), 0.0)),
        [""; 0]
    );
}

#[test]
fn nn_abs() {
    let mut builder = Builder::from_seed(0);
    let model = NnAbs::new(config(true), vocabulary(), &mut builder).unwrap();
    let examples = [0, 1].map(|row| model.example(&sentences(row), ROWS[row].2).unwrap());
    assert_generates_the_summaries(&model, &check_and_overfit(&model, builder, &examples, 200, 0.03));
}

fn checkpoint(name: &str) -> Checkpoint<'static> {
    let folder = format!("{}/../pretrained/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"));
    Checkpoint::open(&folder, &|_, _, _| ControlFlow::Continue(())).unwrap()
}

/// Builds the encoder from a fixture. `new` supplies the parameters that the pretrained model lacks.
fn encoder(name: &str, new: impl Fn(&str) -> Option<Vec<f32>> + 'static) -> (Encoder, Builder<'static>) {
    let EncoderWeights { sizes, tokenizer, mut tensors } = EncoderWeights::read(&checkpoint(name)).unwrap();
    let mut builder = Builder::new(0, move |name, _| Ok(tensors.remove(name).or_else(|| new(name))));
    let config = encoder::Config { pretrained: sizes, max_words: 12, trained_layers: 1, dropout: 0.05 };
    (
        Encoder::new(config, gistr_pretrained::ModelTokenizer::open(&tokenizer).unwrap(), &mut builder)
            .unwrap(),
        builder,
    )
}

fn shortlist(text: String, summary: &str) -> (Shortlist, Vec<bool>) {
    let document = Document::new(text, &Layout::Plain, None).unwrap();
    let documents = [&document];
    let input = Input::new(&documents, Granularity::Sentence, Context::default()).unwrap();
    Shortlist::with_targets(&input, Model::built_in(), 14, summary).unwrap()
}

#[test]
fn encoder_starts_as_auto_and_learns() {
    let (model, builder) = encoder("bert-vectors", |_| None);
    let lists = [0, 1].map(|row| shortlist(ROWS[row].0.join(" "), ROWS[row].2));
    assert_eq!(
        model.logit_corrections(&builder.parameters, &lists[0].0).unwrap(),
        vec![0.0; lists[0].1.len()]
    );
    let examples = lists.each_ref().map(|(list, targets)| model.example(list, targets).unwrap().unwrap());
    let parameters = check_and_overfit(&model, builder, &examples, 200, 0.02);
    for (list, targets) in lists {
        let corrections = model.logit_corrections(&parameters, &list).unwrap();
        assert!(
            list.logits
                .iter()
                .zip(corrections)
                .map(|(logit, correction)| logit + correction > 0.0)
                .eq(targets)
        );
    }
}

#[test]
fn encoder_computes_what_the_pretrained_model_does() {
    const TEXT: &str = "The dam held";
    for name in ["bert-vectors", "distilbert-masked", "roberta-masked"] {
        let (runtime, mut expected) =
            (Runtime::new(Hardware::Cpu(Precision::F32), None).unwrap(), Vec::new());
        let embedder = Embedder::load(&checkpoint(name), &runtime).unwrap();
        let quiet = |_: &str, _, _| ControlFlow::Continue(());
        embedder.embed(&[TEXT.to_owned()], &quiet, &mut |_, vector| expected = vector.to_vec()).unwrap();
        // If every subword is an occurrence of one term, a one-hot head outputs one column of the mean hidden
        // state. That logit is recovered from the loss of a term whose label is 0.
        let column = |column: usize| {
            let width = expected.len();
            let one_hot = move |name: &str| {
                (name == "terms.word.weight")
                    .then(|| (0..width).map(|index| f32::from(index == column)).collect())
            };
            let (model, builder) = encoder(name, one_hot);
            let ids = model.example(&shortlist(TEXT.to_owned(), "").0, &[]).unwrap().unwrap().ids;
            let (words, features) = (
                (0..ids.len() as u32).map(|index| [index, 0, 0, u32::MAX]).collect(),
                vec![[0.0; 7]; ids.len()],
            );
            let example = encoder::Example { ids, words, features, logits: vec![0.0], targets: vec![0.0] };
            model.loss(&Tape::inference(&builder.parameters), &[&example], 1.0)[0].exp_m1().ln()
        };
        let mean: Vec<f32> = (0..expected.len()).map(column).collect();
        let length = mean.iter().map(|value| value * value).sum::<f32>().sqrt();
        assert!(
            mean.iter().zip(&expected).all(|(ours, theirs)| (ours / length - theirs).abs() < 1e-4),
            "{name}"
        );
    }
}

const VOCAB_SIZE: usize = 16;

fn language_config<C: Config>() -> C {
    let config = json!({
        "vocabulary": 100, "width": 16, "inner": 32, "layers": 1, "heads": 2, "dropout": 0.0, "longest": 4,
        "latent": "tfidf", "unit": "word", "factor": 4, "symbols": 1, "language": "en", "prior": false,
        "bits": 3, "whiteness": 0.1, "code_size": 3, "controller_size": 4, "turn": 2,
    });
    C::deserialize(config).unwrap()
}

#[track_caller]
fn assert_memorizes<M: LanguageModel + Objective<Example = Line>>(
    build: impl FnOnce(&language::Config, usize, &mut Builder<'_>) -> Result<M, Error>,
    lines: &[Line],
) {
    let mut builder = Builder::from_seed(0);
    let model = build(&language_config(), VOCAB_SIZE, &mut builder).unwrap();
    let parameters = overfit(&model, builder.parameters, lines, 400, 0.02, |_, _| {});
    // A token with a probability above one half is the one that greedy decoding picks.
    let losses = model.losses(&Tape::inference(&parameters), &Vec::from_iter(lines));
    assert!(losses.iter().all(|&loss| loss < std::f32::consts::LN_2), "{losses:?}");
}

#[test]
fn lstm_lm() {
    assert_memorizes(LstmLm::new, &[Line::with_end(&[4, 5, 6, 4])]);
}

#[test]
fn transformer_lm() {
    assert_memorizes(TransformerLm::new, &[Line::with_end(&[4, 5, 6, 4])]);
}

#[test]
fn bi_lm() {
    assert_memorizes(BiLm::new, &[Line { ids: vec![4, 5, 6, 4], plan: Vec::new() }]);
}

#[test]
fn cot() {
    // The generator draws one sample per line of the batch, so copies make its gradient less noisy.
    assert_memorizes(Cot::new, &vec![Line::with_end(&[4, 5, 6]); 8]);
}

#[test]
fn latent() {
    // Only the plan says which word a line starts with.
    let lines = [[4, 5, 6], [7, 8, 9]].map(|words| Line { plan: vec![words[1]], ..Line::with_end(&words) });
    assert_memorizes(|_, vocab_size, builder| Latent::new(language_config(), vocab_size, builder), &lines);
}

fn article_config<C: Config>() -> C {
    let config = json!({
        "extractor": "tfidf", "input_tokens": 10, "corpus": "combined", "passage_words": 12, "subwords": 300,
        "width": 16, "inner": 32, "layers": 2, "heads": 2, "dropout": 0.0, "longest_target": 10,
        "subword_pace": 1.0, "block": 4, "stride": 3,
    });
    C::deserialize(config).unwrap()
}

#[test]
fn every_article_model_generates_the_target_of_each_source() {
    let examples =
        [([3, 4, 5, 6, 7], [13, 5, 6]), ([8, 9, 10, 11, 12], [14, 9, 15])].map(|(source, target)| {
            let target = [&target[..], &[SubwordTokenizer::END]].concat();
            seq2seq::Example { source: source.to_vec(), target, predicts_source: false }
        });
    for architecture in Architecture::ALL.into_iter().filter(|architecture| architecture.is_article_model()) {
        let mut builder = Builder::from_seed(0);
        let model = ArticleNetwork::new(architecture, article_config(), VOCAB_SIZE, &mut builder).unwrap();
        let parameters = overfit(&model, builder.parameters, &examples, 300, 0.01, |_, _| {});
        let (tape, mut decoding) = (Tape::inference(&parameters), model.default_decoding());
        decoding.search = Search::Beams(1);
        for example in &examples {
            let (mut state, mut generated) = (model.prefill(&tape, &example.source), Vec::new());
            let mut on_token = |token| {
                generated.push(token);
                ControlFlow::Continue(())
            };
            let ending = gistr_pretrained::decode(
                &mut state,
                SubwordTokenizer::SEPARATOR,
                &[],
                &decoding,
                &mut on_token,
            );
            assert_eq!(
                (&generated[..], ending.unwrap()),
                (&example.target[..3], FinishReason::Eos),
                "{architecture:?}"
            );
        }
    }
}
