//! Builds the prompt around the extract, for each style of model.

use gistr_extract::{Budget, CountTokens, Measure};
use gistr_message::Message;
use gistr_pretrained::{Generator, PromptStyle};

/// Marks where the extract goes in a user's prompt.
const PLACEHOLDER: &str = "{text}";

pub(super) struct Prompt {
    before: String,
    after: String,
    style: PromptStyle,
}

impl Prompt {
    pub fn new(
        style: &PromptStyle,
        custom: Option<&str>,
        query: Option<&str>,
        title: Option<&str>,
        budget: &Budget<'_>,
    ) -> Self {
        let (before, after) = match (custom.map(|custom| (custom, custom.split_once(PLACEHOLDER))), style) {
            (Some((_, Some((before, after)))), _) => (before.to_owned(), after.to_owned()),
            (Some((custom, None)), PromptStyle::TextToText(_)) => {
                (format!("{} ", custom.trim_end()), String::new())
            }
            (Some((custom, None)), _) => (String::new(), format!("\n\n{custom}")),
            (None, PromptStyle::TextToText(prefix)) => (prefix.clone(), String::new()),
            (None, PromptStyle::Chat) => (String::new(), format!("\n\n{}", instruction(query, budget))),
            (None, PromptStyle::Continuation) => {
                (String::new(), query.map_or("\n\nTL;DR:".to_owned(), |query| format!("\n\nQ: {query}\nA:")))
            }
        };
        let mut prompt = Self { before, after, style: style.clone() };
        // The title leads the extract, as in Liu et al.
        let title = title.map(|title| prompt.lay_out(&format!("{}\n", title.trim())));
        prompt.before.extend(title);
        prompt
    }

    /// A server's model is usually large enough to follow a second instruction, and would otherwise write Markdown.
    pub fn for_endpoint(
        custom: Option<&str>,
        query: Option<&str>,
        title: Option<&str>,
        budget: &Budget<'_>,
    ) -> Self {
        const PLAIN: &str =
            "\nWrite plain sentences in the text's language, with no heading, list or introduction.";
        let mut prompt = Self::new(&PromptStyle::Chat, custom, query, title, budget);
        prompt.after.extend(custom.is_none().then_some(PLAIN));
        prompt
    }

    pub fn around(&self, extract: &str) -> String {
        format!("{}{}{}", self.before, self.lay_out(extract), self.after)
    }

    /// Encoder-decoders were trained on articles without line breaks.
    fn lay_out(&self, text: &str) -> String {
        match self.style {
            PromptStyle::TextToText(_) => text.replace("\n\n", " ").replace('\n', " "),
            PromptStyle::Chat | PromptStyle::Continuation => text.to_owned(),
        }
    }
}

fn instruction(query: Option<&str>, budget: &Budget<'_>) -> String {
    let limits = [Measure::Sentences, Measure::Words, Measure::Paragraphs, Measure::Chars, Measure::Tokens];
    let length = limits.into_iter().find_map(|measure| Some((budget.limit(measure)?, measure.to_string())));
    let length = length.map_or_else(String::new, |(limit, unit)| {
        format!(" in at most {limit} {}", if limit == 1 { unit.trim_end_matches('s') } else { &unit })
    });
    match query {
        Some(query) => format!("Using only the text above, answer{length}: {query}"),
        None => format!("Summarize the text above{length}."),
    }
}

/// Counts an extract's tokens as the model will get them.
pub(super) struct ExtractCounter<'a> {
    pub generator: &'a Generator,
    pub prompt: &'a Prompt,
}

impl CountTokens for ExtractCounter<'_> {
    fn count(&self, text: &str) -> Result<usize, Message> {
        self.generator.count_tokens(&self.prompt.lay_out(text)).map_err(Message::from_error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_style_has_its_own_prompt() {
        let budget = Budget::default().with(Measure::Sentences, 1);
        let render =
            |style, custom, query| Prompt::new(&style, custom, query, Some("Quay"), &budget).around("A.\nB.");
        let t5 = || PromptStyle::TextToText("summarize: ".to_owned());
        assert_eq!(render(t5(), None, Some("Why?")), "summarize: Quay A. B.");
        assert_eq!(render(t5(), Some("shorten:"), None), "shorten: Quay A. B.");
        assert_eq!(
            render(PromptStyle::Chat, None, None),
            "Quay\nA.\nB.\n\nSummarize the text above in at most 1 sentence."
        );
        assert!(render(PromptStyle::Chat, None, Some("Why?")).ends_with("1 sentence: Why?"));
        assert_eq!(render(PromptStyle::Chat, Some("<{text}> Be brief."), None), "<Quay\nA.\nB.> Be brief.");
        assert_eq!(render(PromptStyle::Continuation, None, None), "Quay\nA.\nB.\n\nTL;DR:");
    }
}
