//! `gistr write`. The tiny models write nonsense, which the budget must hold all the same.

use crate::support::*;

fn write(model: &str, line: &str, text: &str) -> RunOutput {
    pipe(&format!("write --model {} {line}", fixture(model)), text)
}

#[test]
fn the_budget_is_hard_for_every_model_and_search() {
    let searches = [
        "--beams 1 --no-repeat-ngram 1",
        "--beams 3 --length-penalty 2 --no-repeat-ngram 2",
        "--top-k 20 --seed 3",
    ];
    for (model, search) in
        ["gpt2", "llama", "t5", "bart"].iter().flat_map(|model| searches.map(|search| (model, search)))
    {
        let mut max_size = 0;
        for (budget, measure, limit) in
            [("-w", "words", 4), ("--chars", "chars", 30), ("-t", "tokens", 12), ("-n", "sentences", 1)]
        {
            let line = format!("{search} {budget} {limit} --prompt {{text}}");
            let written = write(model, &format!("{line} -f json"), SAMPLE).json();
            let (text, size) =
                (written["text"].as_str().unwrap(), written["output"][measure].as_u64().unwrap());
            assert!(size <= limit, "{model} {line}: {text}");
            assert_eq!(text.is_empty(), written["sentences"].as_array().unwrap().is_empty());
            assert_eq!(write(model, &line, SAMPLE).ok().trim_end_matches('\n'), text, "{model} {line}");
            max_size = max_size.max(size);
        }
        assert!(max_size > 0, "{model} {search} wrote nothing");
    }
}

#[test]
fn the_extractor_chooses_what_the_model_reads() {
    let read = |line: &str| {
        let written = write("bart", &format!("-w 5 --input-tokens 70 -f json {line}"), SAMPLE).json();
        (written["method"].as_str().unwrap().to_owned(), written["extract"].to_string())
    };
    assert!(read("-q lorries").1.contains("Lorries") && !read("--extractor lead").1.contains("Lorries"));
    assert_eq!(read(&format!("--extract-model {}", fixture("gpt2"))).0, "lm");
}

#[test]
fn a_seed_decides_a_sample() {
    let sample = |seed: u32| write("gpt2", &format!("-w 20 --top-k 50 --seed {seed}"), SAMPLE).ok();
    assert!(sample(1) == sample(1) && sample(1) != sample(2));
}

#[test]
fn top_p_and_min_p_sample_and_at_their_narrowest_are_greedy() {
    let text = |flags: &str| write("gpt2", &format!("-w 20 {flags}"), SAMPLE).ok();
    for (wide, narrowest) in [("--top-p 0.95", "--top-p 0.000001"), ("--min-p 0.001", "--min-p 1")] {
        assert_ne!(text(&format!("{wide} --seed 1")), text(&format!("{wide} --seed 2")));
        assert_eq!(text(narrowest), text("--beams 1"));
        write("gpt2", &format!("{wide} --beams 2"), SAMPLE).fails(2, "give one");
    }
    write("gpt2", "--top-p 1.5", SAMPLE).fails(2, "--top-p");
}

#[test]
fn nothing_is_written_from_nothing_or_with_wrong_options() {
    assert_eq!(write("t5", "", " \n").ok(), "");
    write("t5", "--beams 2 --top-k 5", SAMPLE).fails(2, "give one");
    write("t5", "--length-penalty NaN", SAMPLE).fails(2, "--length-penalty");
    write("bart", "--input-tokens 100000", SAMPLE).fails(2, "at most");
    write("bart", &format!("--title {}", "wall·".repeat(400)), SAMPLE).fails(2, "shorten");
    write("bart", "--keep .", SAMPLE).fails(1, "narrow the pattern");
    Scratch::new().run("write missing.txt --model ./absent").fails(1, "missing.txt");
    write("t5", "-q quay", "The quay shut.").fails(0, "the query changed nothing");
    write("bert-masked", "", SAMPLE).fails(1, "bert-masked");
}

#[test]
#[ignore = "needs the network"]
fn downloads_writers_whose_sentences_point_into_the_source() {
    for model in ["", "--model google-t5/t5-small", "--model HuggingFaceTB/SmolLM2-135M-Instruct"] {
        let written = pipe(&format!("write -w 45 -f json {model}"), SAMPLE).json();
        assert!((10..=45).contains(&written["output"]["words"].as_u64().unwrap()), "{written}");
        let best = &written["sentences"][0]["support"][0];
        let [start, end] = ["start", "end"].map(|key| best[key].as_u64().unwrap() as usize);
        assert!(best["text"] == SAMPLE[start..end] && best["score"].as_f64().unwrap() > 0.3, "{written}");
    }
}

#[test]
#[ignore = "needs the network"]
fn downloads_the_default_writer_which_uses_a_budget_of_twice_its_own_length() {
    let written = pipe("write -w 140 -f json --precision int8", SAMPLE).json();
    assert!((100..=140).contains(&written["output"]["words"].as_u64().unwrap()), "{written}");
}
