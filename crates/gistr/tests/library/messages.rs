//! A chat history is cut to a budget, and stays one that its API would take.

use gistr::{ErrorKind, Options, Summarizer};
use serde_json::{Value, json};

fn fit(messages: &[Value], tokens: usize) -> Result<Vec<Value>, gistr::Error> {
    Summarizer::new(Options::builder().tokens(tokens).method("quick").build())?.fit_messages(messages)
}

fn say(role: &str, content: &str) -> Value {
    json!({"role": role, "content": content})
}

fn orders() -> String {
    Value::from_iter((0..80).map(|id| json!({"id": id, "state": if id == 57 { "refunded" } else { "paid" }})))
        .to_string()
}

fn openai_exchange(id: &str) -> [Value; 2] {
    let call = json!({"id": id, "type": "function", "function": {"name": "orders", "arguments": "{}"}});
    [
        json!({"role": "assistant", "content": null, "tool_calls": [call]}),
        json!({"role": "tool", "tool_call_id": id, "content": orders()}),
    ]
}

fn anthropic_exchange(id: &str) -> [Value; 2] {
    let content = json!([{"type": "text", "text": orders()}, {"type": "image", "source": {"data": "AAAA"}}]);
    [
        json!({"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": "orders", "input": {}}]}),
        json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": content}]}),
    ]
}

fn history(exchange: fn(&str) -> [Value; 2]) -> Vec<Value> {
    let turn = |id: &str| {
        [&[say("user", "List the orders.")][..], &exchange(id), &[say("assistant", "Here they are.")]]
            .concat()
    };
    [
        vec![say("system", "You run a ferry's till.")],
        turn("call-1"),
        turn("call-2"),
        vec![say("user", "Which order was refunded?")],
    ]
    .concat()
}

/// The tokens of every string that a model reads, and four for each message.
fn size(messages: &[Value]) -> usize {
    fn of(value: &Value, counter: &Summarizer) -> usize {
        match value {
            Value::Array(items) => items.iter().map(|item| of(item, counter)).sum(),
            Value::Object(fields) => ["content", "text", "name", "arguments", "function", "tool_calls"]
                .iter()
                .filter_map(|key| fields.get(*key))
                .map(|field| of(field, counter))
                .sum(),
            value => value.as_str().map_or(0, |text| counter.count_tokens(text).unwrap()),
        }
    }
    4 * messages.len() + of(&json!(messages), &Summarizer::new(Options::default()).unwrap())
}

#[test]
fn at_every_budget_calls_keep_their_results_and_both_ends_stay_whole() {
    for history in [history(openai_exchange), history(anthropic_exchange)] {
        for tokens in (25..1800).step_by(37) {
            let fitted = fit(&history, tokens).unwrap();
            let text = json!(fitted).to_string();
            assert!(size(&fitted) <= tokens, "{tokens}: {text}");
            assert_eq!((&fitted[0], fitted.last()), (&history[0], history.last()));
            assert!(fitted[1]["role"] == "user" && fitted[1]["content"].is_string(), "{text}");
            assert!(["call-1", "call-2"].iter().all(|id| text.matches(id).count() % 2 == 0), "{text}");
        }
        assert_eq!(fit(&history, 9000).unwrap(), history);
    }
}

#[test]
fn tool_output_is_shortened_by_its_format_before_a_turn_is_dropped() {
    let fitted = fit(&history(anthropic_exchange), 200).unwrap();
    let content = &fitted[3]["content"][0]["content"];
    let orders: Vec<Value> = serde_json::from_str(content[0]["text"].as_str().unwrap()).unwrap();
    assert!(
        fitted.len() == 10 && orders.contains(&json!({"id": 57, "state": "refunded"})) && orders.len() < 12,
        "{orders:?}"
    );
    assert_eq!(content[1]["source"]["data"], "AAAA");
}

#[test]
fn in_one_long_turn_the_oldest_calls_go_and_the_last_result_is_cut_only_if_it_must_be() {
    let calls = ["call-1", "call-2", "call-3"].map(openai_exchange).concat();
    let history = [vec![say("user", "Find the refund.")], calls].concat();
    let last = size(&history[5..]);
    assert_eq!(fit(&history, last + 20).unwrap(), [&history[..1], &history[5..]].concat());
    let cut = fit(&history, 80).unwrap();
    assert!(cut.len() == 3 && cut[2]["content"].as_str().unwrap().contains("refunded"), "{cut:?}");
}

#[test]
fn what_cannot_fit_or_is_no_history_is_an_error() {
    assert_eq!(fit(&history(openai_exchange), 12).unwrap_err().kind(), ErrorKind::Budget);
    assert_eq!(fit(&[json!("hello")], 50).unwrap_err().kind(), ErrorKind::Input);
    assert_eq!(
        Summarizer::new(Options::default()).unwrap().fit_messages(&[]).unwrap_err().kind(),
        ErrorKind::Usage
    );
    assert_eq!(fit(&[], 5).unwrap(), Vec::<Value>::new());
}
