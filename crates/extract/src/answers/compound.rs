//! Splits a query that asks several things, since the answer to one would otherwise crowd out the others.

const QUESTION_WORDS: [&str; 7] = ["what", "who", "when", "where", "why", "how", "which"];
/// A shorter part, such as "and why?", means nothing alone.
const MIN_WORDS: usize = 3;
const MAX_PARTS: usize = 3;

/// The questions in an English `query`, or none if it is only one. A question ends at a question mark, or before an
/// "and" that a question word follows.
pub(crate) fn questions_in(query: &str) -> Vec<String> {
    let words = Vec::from_iter(query.split_whitespace());
    let (mut parts, mut start) = (Vec::new(), 0);
    for (index, word) in words.iter().enumerate() {
        let is_next_asking = (words.get(index + 1))
            .is_some_and(|next| QUESTION_WORDS.iter().any(|asking| next.eq_ignore_ascii_case(asking)));
        if word.eq_ignore_ascii_case("and") && is_next_asking {
            parts.push(&words[start..index]);
            start = index + 1;
        } else if word.ends_with('?') || index + 1 == words.len() {
            parts.push(&words[start..=index]);
            start = index + 1;
        }
    }
    parts.retain(|part| part.len() >= MIN_WORDS);
    if !(2..=MAX_PARTS).contains(&parts.len()) {
        return Vec::new();
    }
    parts.iter().map(|part| format!("{}?", part.join(" ").trim_end_matches([',', '?']))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_questions_are_split_off() {
        for query in ["Who runs it, and when is it open", "Who runs it? And when is it open?"] {
            assert_eq!(questions_in(query), ["Who runs it?", "when is it open?"]);
        }
        for query in
            ["", "and what", "where and when is it held?", "are cats and dogs allowed?", "it shut and why?"]
        {
            assert!(questions_in(query).is_empty(), "{query}");
        }
    }
}
