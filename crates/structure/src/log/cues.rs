//! What a line's wording says of it. No pattern is particular to one CI service.

use gistr_sync::LazyLock;
use regex::bytes::{RegexSet, RegexSetBuilder};

/// A line's cues, as bits in the order of [`PATTERNS`].
#[derive(Clone, Copy, Default)]
pub(super) struct Cues(pub u32);

pub(super) const ERROR: usize = 0;
pub(super) const FAILURE: usize = 1;
pub(super) const EXCEPTION: usize = 2;
pub(super) const FATAL: usize = 3;
pub(super) const ERROR_LEVEL: usize = 4;
pub(super) const WARNING: usize = 5;
pub(super) const SUCCESS: usize = 6;
pub(super) const EXIT: usize = 7;
pub(super) const FRAME: usize = 8;
pub(super) const LIBRARY: usize = 9;
pub(super) const LOCATION: usize = 10;
pub(super) const COMPARISON: usize = 11;
pub(super) const TROUBLE: usize = 12;
pub(super) const COMMAND: usize = 13;
pub(super) const TOTALS: usize = 14;
pub(super) const BANNER: usize = 16;

pub(super) const PATTERNS: [&str; 21] = [
    r"(?i)(^|[^\w/.-])(errors?|err!)([^\w/.-]|\.?$)",
    r"(?i)(^|[^\w/.-])fail(s|ed|ure|ures|ing)?([^\w/-]|$)|✗|✖|❌|✕|^not ok ",
    r"\w(Error|Exception)(:|$)|panicked at|^panic: |^Caused by|^[E>] {3,}",
    r"\b(FATAL|CRITICAL|PANIC|EMERG)\b|^panic: |(?i:fatal( error)?:|out of memory|segmentation fault|core dumped|level=fatal)",
    r"\b(ERROR|SEVERE)\b|level=error|\[error\]|^error(\[\w+\])?:|: error\b",
    r"(?i)\bwarn(ing)?\b|deprecat",
    r"(?i)\b(ok|pass(ed)?|success\w*|succeeded|done)\b|✓|✔|exit\w* (with |code |status )+0|\b0 (errors|fail)",
    r"(?i)exit\w*:? (with |code:? |status:? )+[1-9]|non-zero|\*\*\* .*Error \d|build fail",
    r#"^\s+(at |from \S+:\d|File ".*", line \d|\d+: +\S+::|#\d+ |# \S+:\d)|^\t\S+\.go:\d"#,
    r"site-packages|dist-packages|node_modules|/usr/lib|lib/python\d|/gems/|/rustc/|\.cargo/|/go/(src|pkg)/|node:|\binternal/|<frozen|\bat (java|javax|jdk|sun|scala|kotlin|org\.(junit|spring|apache|gradle)\w*)\.|\b(std|core)::",
    r"\w\.\w+[:(]\d+|\bline \d+",
    r"(?i)\b(expect\w*|assert\w*|actual|got|received|wanted|mismatch\w*)\b",
    r"(?i)\b(cannot|can't|could ?n[o']t|unable|not found|no such|undefined|unknown|unexpected|invalid|missing|denied|refused|timed? ?out|killed|abort\w*|unresolved)\b",
    r"^\s*(\$|\+|>) \S",
    r"(?i)\b\d+ (tests?|examples?|specs?|passed|passing|failed|failing|failures?|errors?|problems?)\b",
    r"(?i)\b(download|install|fetch|unpack|compiling|resolv|setting up|collecting|get:|upload|cach)\w*",
    r"^\s*(\d+\)|●|---|___|===)",
    r"^\s*(\d+ +)?\||^[\s^~]+$|^\s*(-->|= (note|help))",
    r"^\W*$",
    r"https?://",
    r"\b(INFO|DEBUG|TRACE)\b",
];

impl Cues {
    pub fn of(line: &str) -> Self {
        const MAX_BYTES: usize = 300;
        static SET: LazyLock<RegexSet> = LazyLock::new(|| {
            RegexSetBuilder::new(PATTERNS)
                .unicode(false)
                .dfa_size_limit(16 << 20)
                .build()
                .expect("every log uses the patterns")
        });
        let bytes = line.as_bytes();
        // The end of a long line often says how a command went.
        let tail = bytes.get(MAX_BYTES.max(bytes.len().saturating_sub(60))..).filter(|tail| !tail.is_empty());
        let parts = [&bytes[..bytes.len().min(MAX_BYTES)]].into_iter().chain(tail);
        Self(parts.flat_map(|part| SET.matches(part)).fold(0, |bits, cue| bits | 1 << cue))
    }

    pub fn has(self, cue: usize) -> bool {
        self.0 >> cue & 1 == 1
    }

    /// Whether the line says that something went wrong.
    pub fn is_alarm(self) -> bool {
        [ERROR, FAILURE, EXCEPTION, FATAL].iter().any(|&cue| self.has(cue))
            && !self.has(FRAME)
            && (!self.has(SUCCESS) || self.has(TOTALS))
    }
}
