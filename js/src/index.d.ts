/** A file's content, in any format that gistr reads. */
export type Bytes = Uint8Array | ArrayBuffer;

export interface SourceLabel {
  /** What results and citations call it. For bytes, its extension hints at the format. */
  name?: string;
  /** An id of your own, which comes back in `Summary.sources`. */
  id?: unknown;
  /** Its title, which a query is matched against too. */
  title?: string;
}

/** A string is plain text, unless `inputFormat` says otherwise. The format of bytes is detected. */
export type Source = string | Bytes | (SourceLabel & ({ text: string } | { bytes: Bytes }));
export type Sources = Source | readonly Source[];

/** A regular expression, in Rust's syntax. Of a `RegExp`, the source and the flags `i` and `s` are used. */
export type Pattern = string | RegExp;

/** The options for reading a source. */
export interface ReadOptions {
  /** A format's name, such as `markdown`, `html`, `log`, `code` or `json`, or `auto` to detect a string's. */
  inputFormat?: string;
  /** The language's ISO 639 code. By default it is detected. */
  lang?: string;
  /** The encoding of bytes that are text. By default it is detected. */
  encoding?: string;
  /** The pages of a PDF, such as `3-9`. */
  pages?: string | number;
  /** Read only the sections whose heading matches. */
  section?: Pattern;
  /** The size limit for one source, in bytes or as in `"16M"`. */
  maxSize?: number | string;
}

export type Unit = "word" | "sentence" | "paragraph";

/** Where several budgets are given, all hold. With none, it is a tenth of the words, from 60 to 300. */
export interface Options extends ReadOptions {
  sentences?: number;
  paragraphs?: number;
  words?: number;
  chars?: number;
  tokens?: number;
  /** The share of the input to keep, as in `0.2` or `"20%"`. */
  ratio?: number | string;
  /** What `tokens` counts. The default is `o200k_base`. */
  tokenizer?: "o200k_base" | "cl100k_base";
  /** What is kept or dropped whole. The default is `sentence`. */
  unit?: Unit;
  /** A question or some keywords. */
  query?: string;
  /** The title or topic of the text. */
  title?: string;
  /** A method that needs no download, such as `auto`, `quick`, `lead`, `bm25` or `textrank`. */
  method?: string;
  /** What matches is always kept. If it does not fit, a `BudgetError` is thrown. */
  keep?: Pattern | readonly Pattern[];
  /** What matches is kept first, as far as it fits. */
  prefer?: Pattern | readonly Pattern[];
  /** With a query, leave out what is less likely than this to answer it. */
  minRelevance?: number;
  order?: "source" | "rank";
  /** A mark to print where text was left out. */
  gap?: string;
  /** Print each line's source and place, inside the budget. */
  cite?: boolean;
  /** Print each line under its headings, inside the budget. */
  headings?: boolean;
  /** Make one labelled summary for each source, each with the whole budget. */
  each?: boolean;
  /** Leave out a source that cannot be read, with a warning. It is then missing from `Summary.sources` too. */
  skipUnreadable?: boolean;
  /** The seed of the methods that draw at random. */
  seed?: number;
}

/** A range of one source. Its offsets count UTF-16 units, so `text.slice(start, end)` gives it. */
export interface Range {
  /** The index of its source, in a summary that of `Summary.sources`. */
  source: number;
  start: number;
  end: number;
  text: string;
  page?: number;
  /** For subtitles and chats, in seconds. */
  time?: number;
}

export interface Span extends Range {
  /** The method's score. Scales differ between methods. */
  score: number;
  /** Its position in the order of selection, from 0. */
  rank: number;
  /** With a query, the probability that it answers it. */
  relevance?: number;
  /** Whether it is part of a unit that was too long for the budget. */
  cut?: boolean;
  /** The headings over it, the outermost first. */
  section?: string[];
  /** Its line, counted from 1. */
  line?: number;
}

export interface Segment extends Range {
  /** Such as `prose`, `heading`, `list_item`, `table_row` or `code`. */
  kind: string;
}

export interface SourceInfo {
  name: string;
  format: string;
  language: string;
  /** The text that offsets index. For plain text it is the string that was given. */
  text: string;
  id?: unknown;
  title?: string;
}

export interface Counts {
  sentences: number;
  words: number;
  /** Unicode code points. */
  chars: number;
  /** Only if a budget in tokens or a tokenizer was given. */
  tokens?: number;
}

export interface Warning {
  /** Such as `no_match`, `nothing_fits`, `answer_left_out`, `reading` or `unused_option`. */
  kind: string;
  message: string;
}

export interface Summary {
  /** The summary, which the budget applies to. */
  text: string;
  spans: Span[];
  sources: SourceInfo[];
  input: Counts;
  output: Counts;
  method: string;
  /** With a query, the probability that the input answers it. */
  relevance?: number;
  warnings: Warning[];
}

export interface Keyword {
  text: string;
  score: number;
}

export interface KeywordOptions extends ReadOptions, Pick<Options, "query" | "title"> {
  /** How many phrases to return. The default is 10. */
  count?: number;
}

/** Keeps the parts of the sources that matter most, within one budget. */
export function summarize(sources: Sources, options?: Options): Summary;

/** Splits the sources into sentences, or into the `unit` that is given. */
export function split(sources: Sources, options?: ReadOptions & Pick<Options, "unit">): Segment[];

/** Returns the key phrases, best first. A number in place of the options is their count. */
export function keywords(sources: Sources, options?: KeywordOptions | number): Keyword[];

/** Cuts a chat history, in OpenAI's or Anthropic's form, to the budget. The given messages are not changed. */
export function fitMessages<Message extends object>(messages: readonly Message[], options?: Options): Message[];

export type ErrorKind = "usage" | "input" | "budget" | "too_long" | "model" | "internal";

/** Every error that this package throws. Its message names the cause and the remedy. */
export class GistrError extends Error {
  readonly kind: ErrorKind;
  /** The options that the message names. */
  readonly options: string[];
}
/** An option or an argument is invalid. */
export class UsageError extends GistrError {}
/** A source cannot be read. */
export class InputError extends GistrError {}
/** What must be kept does not fit the budget. */
export class BudgetError extends GistrError {}
/** A source is over `maxSize`, or too long for the method. */
export class TooLongError extends GistrError {}
/** The method or the tokenizer needs a model that this package does not have. */
export class ModelError extends GistrError {}
