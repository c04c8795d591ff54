//! What only the library can do with a model: share it, watch it and stop it.

use std::ops::ControlFlow;

use gistr::{ErrorKind, Options, Progress, Request, Source, Stage, Summarizer, Writer};

const TEXT: &str =
    "The harbour board voted to close the north quay. The ferry will leave from the fish dock.";

fn with_model(name: &str) -> Options {
    let mut options = Options::default();
    options.model = Some(format!("{}/../pretrained/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR")));
    options
}

fn stop_at(stage: Stage) -> impl Fn(Progress<'_>) -> ControlFlow<()> {
    move |progress| if progress.stage == stage { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

#[test]
fn a_callback_stops_reading_and_writing() {
    let summarizer = Summarizer::with_progress(with_model("gpt2"), stop_at(Stage::Reading)).unwrap();
    assert_eq!(summarizer.summarize(&[Source::text(TEXT)]).unwrap_err().kind(), ErrorKind::Stopped);
    let writer = Writer::with_progress(with_model("t5"), stop_at(Stage::Writing)).unwrap();
    assert_eq!(writer.write(&[Source::text(TEXT)]).unwrap_err().kind(), ErrorKind::Stopped);
}

#[test]
fn threads_share_a_writer_and_each_streams_its_text() {
    let mut options = with_model("bart");
    // Without this, the tiny model writes one endless word.
    options.no_repeat_ngram = Some(1);
    let writer = Writer::new(options).unwrap();
    let write = || {
        let (documents, mut streamed) = ([writer.read(Source::text(TEXT)).unwrap()], String::new());
        let written = writer.write_documents(&documents, &Request::default(), |piece| {
            streamed.push_str(piece);
            ControlFlow::Continue(())
        });
        assert!(!streamed.is_empty() && written.unwrap().text == streamed);
        streamed
    };
    std::thread::scope(|scope| {
        let other = scope.spawn(write);
        assert_eq!(write(), other.join().unwrap());
    });
}

#[test]
fn summarizer_and_writer_reject_each_others_options() {
    let mut options = with_model("gpt2");
    options.beams = Some(2);
    assert!(Summarizer::new(options.clone()).unwrap_err().to_string().contains("--beams"));
    options.cite = true;
    assert!(Writer::new(options).unwrap_err().to_string().contains("--cite"));
}
