//! Groups of flags that several commands share, and their conversion to the library's options.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use gistr::{Device, Options, Order, Precision, Unit};
use gistr_rouge::{Config, Limit, Metric};

use super::values;

/// The values of `--unit`.
#[derive(Clone, Copy, ValueEnum)]
pub enum UnitArg {
    #[value(alias = "sentences")]
    Sentence,
    #[value(alias = "paragraphs")]
    Paragraph,
    #[value(alias = "words")]
    Word,
}

impl From<UnitArg> for Unit {
    fn from(unit: UnitArg) -> Self {
        match unit {
            UnitArg::Sentence => Self::Sentence,
            UnitArg::Paragraph => Self::Paragraph,
            UnitArg::Word => Self::Word,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum OrderArg {
    #[default]
    Source,
    Rank,
}

#[derive(Args)]
#[command(
    next_help_heading = "Budget (all that are given hold; default: a tenth of the words, from 60 to 300)"
)]
struct BudgetArgs {
    /// At most N sentences
    #[arg(short = 'n', long, value_name = "N", value_parser = values::count, allow_negative_numbers = true)]
    sentences: Option<usize>,
    /// At most N paragraphs; implies --unit paragraph
    #[arg(long, value_name = "N", value_parser = values::count, allow_negative_numbers = true)]
    paragraphs: Option<usize>,
    /// At most N words
    #[arg(short, long, value_name = "N", value_parser = values::count, allow_negative_numbers = true)]
    words: Option<usize>,
    /// At most N characters
    #[arg(long, value_name = "N", value_parser = values::count, allow_negative_numbers = true)]
    chars: Option<usize>,
    /// At most N tokens
    #[arg(short, long, value_name = "N", value_parser = values::count, allow_negative_numbers = true)]
    tokens: Option<usize>,
    /// At most this share of the input's words (of its tokens with --tokenizer): 0.2 or 20%
    #[arg(short, long, value_name = "R", value_parser = values::ratio, allow_hyphen_values = true)]
    ratio: Option<f64>,
    /// o200k_base (default), cl100k_base, a tokenizer.json or a Hugging Face id
    #[arg(long, value_name = "T")]
    tokenizer: Option<String>,
}

/// The flags that decide which text is relevant.
#[derive(Args)]
#[command(next_help_heading = "What matters")]
pub struct FocusArgs {
    /// What the reader wants to know
    #[arg(short, long, value_name = "TEXT")]
    query: Option<String>,
    /// What the text is about
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// A Hugging Face id or a model's folder; it implies its method
    // A list, since `eval` lets it be repeated.
    #[arg(long, value_name = "ID|DIR", action = clap::ArgAction::Set)]
    model: Vec<String>,
}

impl FocusArgs {
    /// Copies these flags into `options`.
    pub fn apply(&self, options: &mut Options) {
        (options.query, options.title, options.model) =
            (self.query.clone(), self.title.clone(), self.model.first().cloned());
    }
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum DeviceArg {
    #[default]
    Cpu,
    Cuda,
    Metal,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum PrecisionArg {
    #[default]
    F32,
    Int8,
}

/// The flag for a model's device.
#[derive(Args)]
pub struct DeviceArgs {
    /// Where the model runs; a GPU needs a build with that feature
    #[arg(long, value_enum, default_value_t, help_heading = "Running")]
    device: DeviceArg,
}

impl DeviceArgs {
    fn chosen(&self) -> Device {
        match self.device {
            DeviceArg::Cpu => Device::Cpu,
            DeviceArg::Cuda => Device::Cuda,
            DeviceArg::Metal => Device::Metal,
        }
    }

    /// Opens the GPU for a model that `gistr train` makes. Returns `None` for the CPU.
    #[cfg(feature = "train")]
    pub fn open(&self) -> Result<Option<gistr_train::device::Device>, gistr_train::Error> {
        gistr_train::device::open(self.chosen())
    }
}

/// The flags for a model's device and precision.
#[derive(Args)]
pub struct HardwareArgs {
    #[command(flatten)]
    device: DeviceArgs,
    /// The model's numeric precision; int8 is faster and smaller
    #[arg(long, value_enum, default_value_t, help_heading = "Running")]
    precision: PrecisionArg,
}

impl HardwareArgs {
    /// Copies these flags into `options`.
    pub fn apply(&self, options: &mut Options) {
        options.device = self.device.chosen();
        options.precision =
            if self.precision == PrecisionArg::Int8 { Precision::Int8 } else { Precision::F32 };
    }
}

/// The flags that decide which units are kept. The method is separate, because `eval` takes a list of them.
#[derive(Args)]
pub struct ExtractArgs {
    #[command(flatten)]
    budget: BudgetArgs,
    #[command(flatten)]
    focus: FocusArgs,
    /// Keep every unit that a match touches, inside the budget; repeatable
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    keep: Vec<String>,
    /// Like --keep, but only as much as fits; repeatable
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    prefer: Vec<String>,
    /// With a query, leave out what is less likely than P to answer it, even if that leaves nothing
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    min_relevance: Option<f32>,
    /// The unit that is kept or dropped [default: sentence]
    #[arg(short, long, value_name = "U", help_heading = "Selection")]
    unit: Option<UnitArg>,
    /// For tfidf: rows, a folder, or text with a document a line, to take document frequencies from
    #[arg(long, value_name = "CORPUS", help_heading = "Selection")]
    idf: Option<PathBuf>,
    /// The random seed
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Selection")]
    seed: u64,
    /// The order of the output: as in the source, or best first
    #[arg(long, value_enum, default_value_t, help_heading = "Selection")]
    order: OrderArg,
    #[command(flatten)]
    hardware: HardwareArgs,
    #[command(flatten)]
    read: ReadArgs,
}

/// [`ExtractArgs`], plus the flags for how the kept units are printed.
#[derive(Args)]
pub struct SelectArgs {
    #[command(flatten)]
    extract: ExtractArgs,
    /// Put MARK wherever text was left out
    #[arg(long, value_name = "MARK", allow_hyphen_values = true, help_heading = "Output")]
    gap: Option<String>,
    /// Name the source, its line, page or time, and the section after each line
    #[arg(long, help_heading = "Output")]
    cite: bool,
    /// Print each kept unit under its headings, inside the budget
    #[arg(long, help_heading = "Output")]
    headings: bool,
    /// Give each input a summary of its own, with the whole budget
    #[arg(long, help_heading = "Output")]
    each: bool,
}

impl SelectArgs {
    /// Returns every `--model` that was given.
    pub fn models(&self) -> &[String] {
        &self.extract.focus.model
    }

    /// Converts the flags to the library's options, for `method`.
    pub fn options(&self, method: Option<&str>, run: &RunArgs) -> Options {
        let mut options = self.extract.options(run);
        (options.method, options.gap, options.cite) =
            (method.map(str::to_owned), self.gap.clone(), self.cite);
        (options.headings, options.each) = (self.headings, self.each);
        options
    }
}

impl ExtractArgs {
    /// Converts the flags to the library's options.
    pub fn options(&self, run: &RunArgs) -> Options {
        let mut options = self.read.options(run);
        let budget = &self.budget;
        self.focus.apply(&mut options);
        (options.sentences, options.paragraphs, options.words) =
            (budget.sentences, budget.paragraphs, budget.words);
        (options.chars, options.tokens, options.ratio) = (budget.chars, budget.tokens, budget.ratio);
        options.tokenizer.clone_from(&budget.tokenizer);
        options.prefer.clone_from(&self.prefer);
        options.min_relevance = self.min_relevance;
        options.unit = self.unit.map(Unit::from);
        options.order = if self.order == OrderArg::Rank { Order::Rank } else { Order::Source };
        (options.keep, options.idf, options.seed) = (self.keep.clone(), self.idf.clone(), self.seed);
        self.hardware.apply(&mut options);
        options
    }
}

/// The flags for reading documents.
#[derive(Args)]
#[command(next_help_heading = "Reading (each is detected unless given)")]
pub struct ReadArgs {
    /// The language, as a code such as en or de
    #[arg(long, value_name = "CODE")]
    lang: Option<String>,
    /// text, markdown, html, pdf, docx, odt, epub, pptx, xlsx, ipynb, email, mbox, chat, srt, vtt, log, code, diff, json or csv; auto detects a row's too
    #[arg(long, value_name = "FORMAT")]
    from: Option<String>,
    /// The encoding of text files, such as windows-1252 or shift_jis
    #[arg(long, value_name = "E")]
    encoding: Option<String>,
    /// The pages of a PDF, such as 3-9 or 1,4-6
    #[arg(long, value_name = "RANGE")]
    pages: Option<String>,
    /// Read only the sections whose heading matches, in any case
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    section: Option<String>,
    /// Exit with 0 even if a file cannot be read
    #[arg(long)]
    skip_unreadable: bool,
    /// The maximum size of a document, decompressed and decoded [default: 256M]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    max_size: Option<usize>,
}

impl ReadArgs {
    /// Converts the flags to the library's options.
    pub fn options(&self, run: &RunArgs) -> Options {
        let mut options = Options::default();
        options.threads = run.threads;
        (options.lang, options.input_format) = (self.lang.clone(), self.from.clone());
        options.section.clone_from(&self.section);
        options.skip_unreadable = self.skip_unreadable;
        (options.encoding, options.pages, options.max_size) =
            (self.encoding.clone(), self.pages.clone(), self.max_size);
        options
    }
}

/// The flags for threads and verbosity.
#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct RunArgs {
    /// Threads for files, rows, models and large inputs [default: all cores]
    #[arg(long, value_name = "N", value_parser = values::count)]
    pub threads: Option<usize>,
    /// No warnings or progress; errors still show
    #[arg(long)]
    pub quiet: bool,
}

/// The flags for reading the rows of a corpus.
#[derive(Args)]
#[command(next_help_heading = "Rows (the usual names are found without these)")]
pub struct RowArgs {
    /// The field or column that holds the text
    #[arg(long, value_name = "NAME")]
    text_field: Option<String>,
    /// The field or column that holds the id
    #[arg(long, value_name = "NAME")]
    id_field: Option<String>,
    /// The field or column that holds the reference summaries
    #[arg(long, value_name = "NAME")]
    summary_field: Option<String>,
    /// The maximum size of a row [default: 64M]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    max_row_size: Option<usize>,
}

impl RowArgs {
    /// Converts the flags to the corpus reader's options. The reader skips `output` in a folder.
    pub fn options(&self, needs_references: bool, output: Option<&Path>) -> gistr_corpus::ReadOptions {
        gistr_corpus::ReadOptions {
            text_field: self.text_field.clone(),
            id_field: self.id_field.clone(),
            summary_field: self.summary_field.clone(),
            max_row_bytes: self
                .max_row_size
                .unwrap_or_else(|| gistr_corpus::ReadOptions::default().max_row_bytes),
            needs_references,
            reads_labels: false,
            output: output.map(Path::to_owned),
        }
    }
}

/// The ROUGE flags.
#[derive(Args)]
#[command(next_help_heading = "ROUGE")]
pub struct ScoringArgs {
    /// Porter-stem English words
    #[arg(long)]
    stem: bool,
    /// Drop all but a-z and 0-9, as Google's rouge-score does
    #[arg(long)]
    ascii: bool,
    /// Any of 1, 2, 3…, L, Lsum and SU4 [default: 1,2,L,Lsum]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    metrics: Vec<Metric>,
    /// Score only the summary's first N bytes, for limited-length recall
    #[arg(long, value_name = "N", value_parser = values::count, group = "limit")]
    limit_bytes: Option<usize>,
    /// Score only the summary's first N words
    #[arg(long, value_name = "N", value_parser = values::count, group = "limit")]
    limit_words: Option<usize>,
    /// Cut the references at that limit too
    #[arg(long, requires = "limit")]
    limit_references: bool,
    /// Score as the Perl script ROUGE-1.5.5 does, to compare with older papers
    #[arg(long)]
    perl: bool,
}

impl ScoringArgs {
    /// Converts the flags to the ROUGE configuration.
    pub fn config(&self) -> Config {
        Config {
            stem: self.stem,
            ascii: self.ascii,
            limit: self.limit_bytes.map(Limit::Bytes).or(self.limit_words.map(Limit::Words)),
            limit_references: self.limit_references,
            perl: self.perl,
            metrics: if self.metrics.is_empty() { Config::default().metrics } else { self.metrics.clone() },
        }
    }
}

/// The values of `--format` for a command that prints only text or JSON.
#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum PlainFormat {
    #[default]
    Text,
    Json,
}

/// The output flags of a command that prints only text or JSON.
#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct PlainOutputArgs {
    /// The output format
    #[arg(short, long, value_name = "F", value_enum, default_value_t)]
    pub format: PlainFormat,
    /// Write to FILE atomically
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}
