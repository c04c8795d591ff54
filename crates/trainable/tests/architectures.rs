//! Each architecture: every weight gets the right gradient, one batch can be learned by heart, and what was learned
//! comes out in use.

use gistr_autograd::{Adam, Gradient, Parameters, Tape, Update, gradient_faults};
use gistr_extract::salience::{Model, Shortlist};
use gistr_extract::{Context, Granularity, Input};
use gistr_pretrained::{Checkpoint, Embedder, EncoderWeights, Ending, Hardware, Precision, Runtime, Search};
use gistr_text::{Document, Layout};
use gistr_trainable::architectures::decoder::Author;
use gistr_trainable::architectures::encoder::{self, Encoder};
use gistr_trainable::architectures::lreg::{self, Lreg};
use gistr_trainable::architectures::nn_abs::NnAbs;
use gistr_trainable::architectures::nn_se::NnSe;
use gistr_trainable::architectures::nn_we::NnWe;
use gistr_trainable::text::{Article, Vocabulary};
use gistr_trainable::{Builder, Config, Objective, Target};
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
        Article::new(&sentences, true)
            .sentences
            .concat()
            .into_iter()
            .map(|word| word.key.into_owned())
            .collect::<Vec<_>>()
    });
    Vocabulary::of_counts(keys.map(|key| (key, 2)).collect::<std::collections::HashMap<_, _>>(), 100)
}

/// Returns the weights that know `examples` by heart.
#[track_caller]
fn check_and_overfit<O: Objective>(
    model: &O,
    builder: Builder<'_>,
    examples: &[O::Example],
    steps: usize,
    rate: f32,
) -> Parameters {
    let (batch, mut parameters) = (Vec::from_iter(examples), builder.parameters);
    let predictions = examples.iter().map(Target::predictions).sum::<usize>() as f32;
    let mean_loss =
        |parameters: &Parameters| model.loss(&Tape::reading(parameters), &batch, 1.0)[0] / predictions;
    let (mut adam, mut gradient, first) =
        (Adam::new(&parameters), Gradient::new(&parameters), mean_loss(&parameters));
    for step in 0..steps {
        // Not at once, since no gradient passes a layer that starts at 0.
        if step == 2 {
            assert_eq!(gradient_faults(&mut parameters, |tape| model.loss(tape, &batch, 0.25)), [""; 0]);
            let alone = |example| model.loss(&Tape::reading(&parameters), &[example], 1.0)[0];
            assert!(
                (batch.iter().copied().map(alone).sum::<f32>() / predictions - mean_loss(&parameters)).abs()
                    < 1e-4
            );
        }
        let tape = Tape::learning(&parameters, step as u64);
        let loss = model.loss(&tape, &batch, step as f32 / steps as f32);
        tape.backward(&loss, &mut gradient);
        let rate = rate * (1.0 - step as f32 / steps as f32);
        adam.step(
            &mut parameters,
            &mut gradient,
            Update { step, rate, scale: predictions.recip(), decay: 0.0 },
        );
    }
    assert!(mean_loss(&parameters) < 0.05 * first, "from {first} to {}", mean_loss(&parameters));
    parameters
}

#[track_caller]
fn assert_chooses_the_labelled(chances: impl Fn(&[String]) -> Vec<f32>) {
    for (row, (_, labels, _)) in ROWS.iter().enumerate() {
        assert_eq!(chances(&sentences(row)).iter().map(|&chance| chance > 0.5).collect::<Vec<_>>(), *labels);
    }
}

#[track_caller]
fn assert_writes_the_summaries(model: &impl Author, parameters: &Parameters) {
    for (search, (row, (.., summary))) in
        [1, 4].into_iter().flat_map(|beams| ROWS.iter().enumerate().map(move |row| (beams, row)))
    {
        let mut decoding = model.decoder().decoding();
        decoding.search = Search::Beams(search);
        let (text, ending) = model.write(parameters, &sentences(row), &decoding).unwrap();
        assert_eq!((text.to_lowercase(), ending), (summary.to_lowercase(), Ending::Natural));
        assert!(text.contains(["Ashby", "Elm"][row]));
    }
}

#[test]
fn lreg() {
    let mut builder = Builder::fresh(0);
    let model = Lreg::new(lreg::Config {}, &mut builder).unwrap();
    let parameters = check_and_overfit(
        &model,
        builder,
        &[0, 1].map(|row| lreg::Example::new(&sentences(row), ROWS[row].1)),
        300,
        0.3,
    );
    assert_chooses_the_labelled(|sentences| model.chances(&parameters, sentences).unwrap());
}

#[test]
fn nn_se() {
    let mut builder = Builder::fresh(0);
    let model = NnSe::new(config(true), vocabulary(), &mut builder).unwrap();
    let parameters = check_and_overfit(
        &model,
        builder,
        &[0, 1].map(|row| model.example(&sentences(row), ROWS[row].1)),
        100,
        0.03,
    );
    assert_chooses_the_labelled(|sentences| model.chances(&parameters, sentences).unwrap());
}

#[test]
fn nn_se_is_fed_the_label_before_only_during_its_curriculum() {
    let mut builder = Builder::fresh(0);
    let model = NnSe::new(config(true), vocabulary(), &mut builder).unwrap();
    // Without feedback, the change that one label makes to the loss is the same whatever the others are.
    let interplay = |progress| {
        let loss = |labels: [bool; 2]| {
            model.loss(
                &Tape::reading(&builder.parameters),
                &[&model.example(&sentences(1), &labels)],
                progress,
            )[0]
        };
        (loss([true, true]) - loss([true, false]) - loss([false, true]) + loss([false, false])).abs()
    };
    assert!(interplay(0.0) > interplay(0.25) && interplay(0.25) > 1e-3 && interplay(0.5) < 1e-5);
}

#[test]
fn nn_we_with_context_and_by_the_papers_formula() {
    let build = |context| {
        let mut builder = Builder::fresh(0);
        let model = NnWe::new(config(context), vocabulary(), &mut builder).unwrap();
        ([0, 1].map(|row| model.example(&sentences(row), ROWS[row].2).unwrap()), model, builder)
    };
    let (examples, model, builder) = build(true);
    assert_writes_the_summaries(&model, &check_and_overfit(&model, builder, &examples, 300, 0.03));
    assert!(model.example(&sentences(0), "nothing shared").is_none());

    // That formula knows what was written only by which sentences it attends to, and cannot learn a text by heart.
    let (examples, model, mut builder) = build(false);
    assert_eq!(
        gradient_faults(&mut builder.parameters, |tape| model.loss(tape, &Vec::from_iter(&examples), 0.0)),
        [""; 0]
    );
}

#[test]
fn nn_abs() {
    let mut builder = Builder::fresh(0);
    let model = NnAbs::new(config(true), vocabulary(), &mut builder).unwrap();
    let examples = [0, 1].map(|row| model.example(&sentences(row), ROWS[row].2).unwrap());
    assert_writes_the_summaries(&model, &check_and_overfit(&model, builder, &examples, 200, 0.03));
}

fn checkpoint(name: &str) -> Checkpoint<'static> {
    let folder = format!("{}/../pretrained/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"));
    Checkpoint::open(&folder, &|_, _, _| std::ops::ControlFlow::Continue(())).unwrap()
}

/// `new` gives the weights that the pretrained model lacks.
fn encoder(name: &str, new: impl Fn(&str) -> Option<Vec<f32>> + 'static) -> (Encoder, Builder<'static>) {
    let EncoderWeights { sizes, tokenizer, mut tensors } = EncoderWeights::read(&checkpoint(name)).unwrap();
    let mut builder = Builder::new(0, move |name, _| Ok(tensors.remove(name).or_else(|| new(name))));
    let config = encoder::Config { pretrained: sizes, words: 12, trained_layers: 1, dropout: 0.05 };
    (
        Encoder::new(config, gistr_pretrained::Vocabulary::open(&tokenizer).unwrap(), &mut builder).unwrap(),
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
    assert_eq!(model.correct(&builder.parameters, &lists[0].0).unwrap(), vec![0.0; lists[0].1.len()]);
    let examples = lists.each_ref().map(|(list, targets)| model.example(list, targets).unwrap().unwrap());
    let parameters = check_and_overfit(&model, builder, &examples, 200, 0.02);
    for (list, targets) in lists {
        let changes = model.correct(&parameters, &list).unwrap();
        assert!(list.logits.iter().zip(changes).map(|(logit, change)| logit + change > 0.0).eq(targets));
    }
}

#[test]
fn encoder_computes_what_the_pretrained_model_does() {
    const TEXT: &str = "The dam held";
    for name in ["bert-vectors", "distilbert-masked", "roberta-masked"] {
        let (runtime, mut expected) =
            (Runtime::new(Hardware::Cpu(Precision::F32), None).unwrap(), Vec::new());
        let embedder = Embedder::load(&checkpoint(name), &runtime).unwrap();
        let quiet = |_: &str, _, _| std::ops::ControlFlow::Continue(());
        embedder.embed(&[TEXT.to_owned()], &quiet, &mut |_, vector| expected = vector.to_vec()).unwrap();
        // With each subword a word of one term, a head that picks one column gives that column of the mean state. Its
        // value shows as the loss of a term that is not in the summary.
        let column = |column: usize| {
            let width = expected.len();
            let picks = move |name: &str| {
                (name == "terms.word.weight").then(|| (0..width).map(|at| f32::from(at == column)).collect())
            };
            let (model, builder) = encoder(name, picks);
            let ids = model.example(&shortlist(TEXT.to_owned(), "").0, &[]).unwrap().unwrap().ids;
            let (words, hints) =
                ((0..ids.len() as u32).map(|at| [at, 0, 0, u32::MAX]).collect(), vec![[0.0; 7]; ids.len()]);
            let example = encoder::Example { ids, words, hints, logits: vec![0.0], targets: vec![0.0] };
            model.loss(&Tape::reading(&builder.parameters), &[&example], 1.0)[0].exp_m1().ln()
        };
        let mean: Vec<f32> = (0..expected.len()).map(column).collect();
        let length = mean.iter().map(|value| value * value).sum::<f32>().sqrt();
        assert!(
            mean.iter().zip(&expected).all(|(ours, theirs)| (ours / length - theirs).abs() < 1e-4),
            "{name}"
        );
    }
}
