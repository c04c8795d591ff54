//! Tells from a tokenizer whether its model was trained on any language besides English.
//!
//! A subword vocabulary has whole tokens for the frequent words of its training text, and splits the rest.

use crate::ModelTokenizer;

/// Eight common words of each language. Short function words are avoided, because English web text has enough
/// of them to earn them tokens. BERT splits Chinese into characters, so the last line has characters.
const COMMON_WORDS: [&str; 14] = [
    "vielleicht Regierung Arbeit Geschichte Frage wichtig Wasser Schule",
    "gouvernement travail histoire pourquoi beaucoup semaine école enfants",
    "gobierno trabajo pregunta importante semana escuela niños siempre",
    "governo trabalho história pergunta semana escola crianças sempre",
    "governo lavoro storia domanda settimana scuola bambini perché",
    "regering misschien geschiedenis vraag belangrijk kinderen altijd omdat",
    "rząd praca historia pytanie szkoła dzieci zawsze ponieważ",
    "hükümet çalışma tarih soru önemli okul çocuk çünkü",
    "pemerintah pekerjaan sejarah penting minggu sekolah selalu karena",
    "человек который время работа история вопрос школа всегда",
    "الحكومة العمل تاريخ الذي المدرسة الأطفال اليوم العالم",
    "सरकार काम इतिहास नहीं स्कूल बच्चे समय क्योंकि",
    "정부 사람 역사 문제 학교 시간 그리고 세계",
    "听 钱 饭 买 谢 鱼 坏 热",
];

/// English vocabularies have up to two of a language's words, and multilingual ones usually seven or eight.
const MIN_WHOLE_WORDS: usize = 5;

impl ModelTokenizer {
    /// Returns whether the vocabulary has whole tokens for common words of some language besides English.
    ///
    /// It is true for a model of one such language too, and does not say which languages the model knows.
    pub fn is_multilingual(&self) -> bool {
        COMMON_WORDS.iter().any(|words| {
            words.split(' ').filter(|word| self.has_whole_token(word)).count() >= MIN_WHOLE_WORDS
        })
    }

    fn has_whole_token(&self, word: &str) -> bool {
        // Byte-level BPE has a word's token with the space before it.
        self.inner.encode(format!(" {word}"), false).is_ok_and(|encoding| match encoding.get_ids() {
            [id] => !matches!(self.inner.id_to_token(*id).as_deref(), Some("[UNK]" | "<unk>")),
            _ => false,
        })
    }
}
