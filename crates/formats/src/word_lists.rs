//! The word lists in `data/`, which have one lower-case entry on each line.

use gistr_sync::OnceLock;
use rustc_hash::FxHashSet;

pub(crate) struct WordList {
    lines: &'static str,
    set: OnceLock<FxHashSet<&'static str>>,
}

impl WordList {
    pub fn contains(&self, word: &str) -> bool {
        self.set.get_or_init(|| self.lines.lines().collect()).contains(word.to_lowercase().as_str())
    }
}

macro_rules! word_list {
    ($file:literal) => {
        WordList { lines: include_str!(concat!("../data/", $file)), set: OnceLock::new() }
    };
}

/// Headings over a reference list.
pub(crate) static REFERENCE_HEADINGS: WordList = word_list!("reference_headings.txt");
/// What comes before the number in a caption.
pub(crate) static CAPTION_LABELS: WordList = word_list!("caption_labels.txt");
/// Words in the class or id of what surrounds an article.
pub(crate) static BOILERPLATE_WORDS: WordList = word_list!("boilerplate_words.txt");
/// Words in the class of an inline element that is no part of a sentence.
pub(crate) static INLINE_BOILERPLATE_WORDS: WordList = word_list!("inline_boilerplate_words.txt");
/// Words in the class of a picture's caption or credit.
pub(crate) static CAPTION_WORDS: WordList = word_list!("caption_words.txt");
/// Lines that only introduce an advertisement, a control or another story.
pub(crate) static TEASER_LABELS: WordList = word_list!("teaser_labels.txt");
/// The first words of a byline or a date line.
pub(crate) static BYLINE_OPENINGS: WordList = word_list!("byline_openings.txt");
/// The first words of a line that asks the reader to follow, subscribe or pay, or that claims the copyright.
pub(crate) static APPEAL_OPENINGS: WordList = word_list!("appeal_openings.txt");
/// Words that mark boilerplate in a class, but as an id may be a section's topic.
pub(crate) static BOILERPLATE_CLASSES: WordList = word_list!("boilerplate_classes.txt");
/// Words that come before a time and are no speaker's name.
pub(crate) static BEFORE_TIMES: WordList = word_list!("before_times.txt");
/// Words in the class or role of an aside that belongs to the article.
pub(crate) static ADMONITION_WORDS: WordList = word_list!("admonition_words.txt");
/// Classes of text that is not shown, or that is a control and not part of its sentence.
pub(crate) static HIDDEN_CLASSES: WordList = word_list!("hidden_classes.txt");
/// The names and signs of icons that answer yes or no.
pub(crate) static ICON_ANSWERS: WordList = word_list!("icon_answers.txt");
/// Words that keep the hyphen after them.
pub(crate) static COMPOUND_STARTS: WordList = word_list!("compound_starts.txt");
/// Words that keep the hyphen before them.
pub(crate) static COMPOUND_ENDS: WordList = word_list!("compound_ends.txt");
/// Syllables that end a word and are never one.
pub(crate) static WORD_ENDINGS: WordList = word_list!("word_endings.txt");
/// The verb of "On Monday, Ann wrote:".
pub(crate) static REPLY_VERBS: WordList = word_list!("reply_verbs.txt");
/// The word "From" in a quoted header.
pub(crate) static FROM_HEADER_NAMES: WordList = word_list!("from_header_names.txt");
/// The word "Subject" in a quoted header.
pub(crate) static SUBJECT_HEADER_NAMES: WordList = word_list!("subject_header_names.txt");
/// The other headers that a mail program repeats above a quoted message.
pub(crate) static QUOTED_HEADER_NAMES: WordList = word_list!("quoted_header_names.txt");
