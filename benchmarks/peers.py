"""Runs each peer on each task, and writes its score to peers.json.

A peer gets the rows, budget and metric that gistr gets, and never sees the references. Each score is saved as soon as
it is measured. A run that was interrupted resumes where it stopped; after one that finished, the next starts afresh.
"""

import functools
import itertools
import json
import math
import os
import re
import statistics
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lede
import nltk
import pysbd
import regex
import sentencex
from common import Row, download_punkt, parser, rows
from sumy.nlp.stemmers import Stemmer
from sumy.nlp.tokenizers import Tokenizer
from sumy.parsers.plaintext import PlaintextParser
from sumy.summarizers.lex_rank import LexRankSummarizer
from sumy.summarizers.lsa import LsaSummarizer
from sumy.summarizers.luhn import LuhnSummarizer
from sumy.summarizers.text_rank import TextRankSummarizer
from sumy.utils import get_stop_words
from tasks import (
    ANSWERS,
    BOUNDARIES,
    COMPRESSIONS,
    ENGLISH_ANSWERS,
    PEERS_FILE,
    SUMMARIES,
    Scores,
    Task,
    boundary_f1,
    peer_scores,
    sources,
    without_references,
)
from tqdm import tqdm

# Takes a row and returns the sentences or words to keep, in the order of the text.
Summarizer = Callable[[Row, "Budget"], list[str]]
# Takes a text and its language code.
Splitter = Callable[[str, str], Iterable[str]]

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
LANGUAGE_MODEL = "distilbert/distilgpt2"
LLMLINGUA = "microsoft/llmlingua-2-bert-base-multilingual-cased-meetingbank"
BM25_K1, BM25_B = 1.2, 0.75
# The languages of the data that NLTK or sumy know, by the names that they use.
LANGUAGES = {
    "ar": "arabic",
    "de": "german",
    "el": "greek",
    "en": "english",
    "es": "spanish",
    "fr": "french",
    "ro": "romanian",
    "ru": "russian",
    "tr": "turkish",
}
PUNKT_LANGUAGES = {"de", "el", "en", "es", "fr", "ru", "tr"}
# Unlike in `re`, \w here includes the vowel signs of Hindi and Thai.
WORD = regex.compile(r"(?P<unspaced>[\p{Han}\p{Thai}]+)|[^\W\p{Han}\p{Thai}]+")
# The summary tasks whose rows have a query, and those whose rows have a title.
WITH_QUERY = [task for task in SUMMARIES if task.name in {"qmsum", "squality"}]
WITH_TITLE = [task for task in SUMMARIES if task.name in {"scitldr", "scisummnet", "klexikon", "wikigen", "viwikisum"}]


@dataclass(frozen=True)
class Budget:
    """The most sentences, words or characters that one summary may have, counted as gistr counts them."""

    unit: str
    limit: int

    @staticmethod
    def of(task: Task, row: Row) -> "Budget":
        if task.unit != "ratio":
            return Budget(task.unit, int(task.limit))
        words = sum(len(source.split()) for source in sources(row))
        return Budget("words", max(1, int(task.limit * words + 1e-9)))

    def size(self, units: Sequence[str]) -> int:
        if self.unit == "sentences":
            return len(units)
        text = "\n".join(units)
        return len(text.split()) if self.unit == "words" else len(text)

    def fill(self, units: Sequence[str], scores: Sequence[float]) -> list[str]:
        """Takes units from the highest score down, skipping those that no longer fit. Ties go to the earlier one.

        If none fits, the best is cut, as gistr would cut it.
        """
        ranking = sorted(range(len(units)), key=lambda at: -scores[at])
        separator = int(self.unit == "chars")
        room, kept = self.limit + separator, []
        for at in ranking:
            if (cost := self.size([units[at]]) + separator) <= room:
                room -= cost
                kept.append(at)
        if kept or not units:
            return [units[at] for at in sorted(kept)]
        best = units[ranking[0]]
        return [" ".join(best.split()[: self.limit]) if self.unit == "words" else best[: self.limit]]


def split_punkt(text: str, language: str) -> list[str]:
    """With the English model for a language that has none."""
    return list(nltk.sent_tokenize(text, LANGUAGES[language] if language in PUNKT_LANGUAGES else "english"))


def split_pysbd(text: str, language: str) -> list[str]:
    return list(pysbd.Segmenter(language=language, clean=False).segment(text))


def split_sentencex(text: str, language: str) -> list[str]:
    return list(sentencex.segment(language, text))


def language_of(row: Row) -> str:
    return str(row.get("lang", "en"))


def query_of(row: Row) -> str:
    return str(row.get("query") or row.get("title") or "")


def lines_of(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


@functools.cache
def sentences_of(text: str, language: str) -> list[str]:
    """For the peers that have no splitter of their own. The data is not wrapped, so a line break ends a sentence."""
    if language == "th":
        # Thai has no full stop: a space between two Thai words ends a sentence or a clause.
        return [part for line in lines_of(text) for part in regex.split(r"(?<=\p{Thai}) (?=\p{Thai})", line)]
    split = split_punkt if language in PUNKT_LANGUAGES else split_sentencex
    return [part.strip() for line in lines_of(text) for part in split(line, language) if part.strip()]


def all_sentences(row: Row) -> list[str]:
    return [sentence for source in sources(row) for sentence in sentences_of(source, language_of(row))]


@functools.cache
def stop_words(language: str) -> frozenset[str]:
    try:
        return frozenset(get_stop_words(LANGUAGES[language]))
    except LookupError:
        return frozenset()


@functools.cache
def stemmer(language: str) -> Callable[[str], str]:
    """NLTK's Snowball stemmer, as sumy wraps it, for the languages that have one."""
    if LANGUAGES.get(language) not in nltk.stem.SnowballStemmer.languages:
        return str.lower
    return functools.cache(Stemmer(LANGUAGES[language]))


def words_of(text: str, language: str, *, keep_stop_words: bool = False) -> list[str]:
    """Chinese and Thai have no spaces between words, so pairs of characters stand for their words."""
    words: list[str] = []
    for match in WORD.finditer(text.lower()):
        word = match[0]
        if match["unspaced"] and len(word) > 1:
            words += map("".join, itertools.pairwise(word))
        elif keep_stop_words or word not in stop_words(language):
            words.append(word)
    return words


def lead(row: Row, budget: Budget) -> list[str]:
    sentences = all_sentences(row)
    return budget.fill(sentences, [0.0] * len(sentences))


def lead_words(row: Row, budget: Budget) -> list[str]:
    return str(row["document"]).split()[: budget.limit]


def bm25_scores(texts: list[str], row: Row, keep_stop_words: bool) -> list[float]:
    """Okapi BM25 with Lucene's IDF and constants, for the row's query or title. The texts are the whole collection."""
    language = language_of(row)
    wanted, *counts = (
        Counter(map(stemmer(language), words_of(text, language, keep_stop_words=keep_stop_words)))
        for text in [query_of(row), *texts]
    )
    mean_length = statistics.fmean(count.total() for count in counts) or 1.0
    frequencies = {term: sum(term in count for count in counts) for term in wanted}
    idf = {term: math.log(1 + (len(counts) - n + 0.5) / (n + 0.5)) for term, n in frequencies.items()}

    def score(count: Counter[str]) -> float:
        damping = BM25_K1 * (1 - BM25_B + BM25_B * count.total() / mean_length)
        return sum(idf[term] * count[term] * (BM25_K1 + 1) / (count[term] + damping) for term in wanted)

    return [score(count) for count in counts]


def bm25(row: Row, budget: Budget, *, keep_stop_words: bool = False) -> list[str]:
    sentences = all_sentences(row)
    return budget.fill(sentences, bm25_scores(sentences, row, keep_stop_words))


def standardized(scores: list[float]) -> list[float]:
    mean, deviation = statistics.fmean(scores), statistics.pstdev(scores) or 1.0
    return [(score - mean) / deviation for score in scores]


def bm25_with_passage(row: Row, budget: Budget, *, keep_stop_words: bool = False) -> list[str]:
    """Adds to a sentence's score that of its passage: its source or, if there is only one, its paragraph."""
    passages = sources(row) if len(sources(row)) > 1 else lines_of(sources(row)[0])
    groups = [sentences_of(passage, language_of(row)) for passage in passages]
    sentences = list(itertools.chain.from_iterable(groups))
    own, by_passage = (bm25_scores(texts, row, keep_stop_words) for texts in (sentences, passages))
    around = [score for score, group in zip(by_passage, groups, strict=True) for _ in group]
    return budget.fill(sentences, [a + b for a, b in zip(standardized(own), standardized(around), strict=True)])


def run_lede(row: Row, budget: Budget) -> list[str]:
    """lede's budget is in characters, so for another unit this bisects for the largest whose summary fits."""
    language, text = language_of(row), "\n\n".join(sources(row))
    hints = list(dict.fromkeys(words_of(query_of(row), language))) or None

    def summarize(characters: int) -> str:
        # The hints steer the whole budget. Overall, that scores better on the validation rows than the default of 0.7.
        return str(lede.summarize(text, max_length=characters, hints=hints, hint_focus=1.0).summary)

    if budget.unit == "chars":
        # With hints, lede can go a little over the length that it is given.
        summaries = (" ".join(summarize(characters).split()) for characters in range(budget.limit, -1, -1))
        return [next(summary for summary in summaries if len(summary) <= budget.limit)]
    typical = math.ceil(budget.limit * len(text) / budget.size(all_sentences(row)))
    low, high = 0, typical * (4 if budget.unit == "sentences" else 2)
    best: list[str] = []
    while high - low > max(1, typical // 100):
        middle = (low + high) // 2
        summary = sentences_of(summarize(middle), language)
        if budget.size(summary) > budget.limit:
            high = middle
        elif budget.unit == "words" and budget.size(summary) == budget.limit:
            return summary
        else:
            low, best = middle, summary
    return best


@functools.cache
def sumy_tokenizer(language: str) -> Any:
    """sumy has no Vietnamese, for which it gets the English tokenizer."""
    return Tokenizer(LANGUAGES.get(language, "english"))


@functools.cache
def sumy_document(text: str, language: str) -> Any:
    """sumy wants a blank line between paragraphs."""
    return PlaintextParser.from_string("\n\n".join(lines_of(text)), sumy_tokenizer(language)).document


def sumy(method: Any) -> Summarizer:
    # Many queries are about the same text, and sumy takes no query.
    @functools.cache
    def summarize(text: str, language: str, budget: Budget) -> list[str]:
        summarizer = method(stemmer(language))
        summarizer.stop_words = stop_words(language)
        rated: list[Any] = []

        def take_all(best_first: list[Any]) -> list[Any]:
            rated.extend(sorted(best_first, key=lambda one: one.order))
            return best_first

        # In place of a number of sentences, sumy takes a function that chooses among the rated ones.
        summarizer(sumy_document(text, language), take_all)
        return budget.fill([str(one.sentence) for one in rated], [one.rating for one in rated])

    return lambda row, budget: summarize("\n\n".join(sources(row)), language_of(row), budget)


@functools.cache
def pretrained(name: str, kind: str) -> tuple[Any, Any]:
    """A tokenizer and its model. Only the peers with a model need PyTorch to be installed."""
    import transformers

    transformers.logging.disable_progress_bar()
    model = getattr(transformers, kind).from_pretrained(name).eval().requires_grad_(False)
    return transformers.AutoTokenizer.from_pretrained(name), model


def rerank(row: Row, budget: Budget) -> list[str]:
    """Scores each sentence against the query, with its source's heading, if it has one, in front of it."""
    tokenizer, model = pretrained(RERANKER, "AutoModelForSequenceClassification")
    sentences, texts = [], []
    for source in sources(row):
        heading, _, body = source.partition("\n\n")
        for sentence in sentences_of(body or source, language_of(row)):
            sentences.append(sentence)
            texts.append(f"{heading}: {sentence}" if body else sentence)
    # Batches of similar lengths need little padding.
    by_length, scores = sorted(set(texts), key=lambda text: (len(text), text)), dict[str, float]()
    for start in range(0, len(by_length), 8):
        batch = by_length[start : start + 8]
        inputs = tokenizer([row["query"]] * len(batch), batch, padding=True, truncation=True, return_tensors="pt")
        scores.update(zip(batch, model(**inputs).logits[:, 0].tolist(), strict=True))
    return budget.fill(sentences, [scores[text] for text in texts])


def surprising_words(row: Row, budget: Budget) -> list[str]:
    """Keeps the words that a language model finds hardest to predict. A word's loss is the sum of its tokens'."""
    import torch

    tokenizer, model = pretrained(LANGUAGE_MODEL, "AutoModelForCausalLM")
    words = row["document"].split()
    pieces = tokenizer(re.findall(r" ?\S+", " ".join(words))).input_ids
    ids = torch.tensor([tokenizer.bos_token_id, *itertools.chain.from_iterable(pieces)])
    losses = torch.nn.functional.cross_entropy(model(ids[None, :-1]).logits[0], ids[1:], reduction="none")
    return budget.fill(words, [float(own.sum()) for own in losses.split([len(piece) for piece in pieces])])


def llmlingua(row: Row, budget: Budget) -> list[str]:
    """Keeps the words that LLMLingua-2's classifier would keep. A word's probability is the mean of its tokens'.

    The llmlingua package takes its rate in tokens and only comes near it, so the model is run directly.
    """
    tokenizer, model = pretrained(LLMLINGUA, "AutoModelForTokenClassification")
    words = row["document"].split()
    inputs = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    by_word: list[list[float]] = [[] for _ in words]
    for word, probability in zip(inputs.word_ids(), model(**inputs).logits[0].softmax(-1)[:, 1].tolist(), strict=True):
        if word is not None:
            by_word[word].append(probability)
    return budget.fill(words, [statistics.fmean(own or [0.0]) for own in by_word])


def progress(given: list[Row]) -> Iterable[Row]:
    """Shows a bar if standard error is a terminal."""
    bar: Iterable[Row] = tqdm(given, unit="row", leave=False, disable=None)
    return bar


def score_summarizer(summarize: Summarizer, task: Task, data: Path) -> float:
    def summary(row: Row) -> str:
        budget = Budget.of(task, row)
        units = summarize(without_references(row), budget)
        if budget.size(units) > budget.limit:
            raise ValueError(f"{task.name}, row {row['id']}: the summary is over {budget.limit} {budget.unit}")
        return "\n".join(units)

    given = task.rows(data, "test")
    return task.score(given, map(summary, progress(given)))


def score_splitter(split: Splitter, task: str, data: Path) -> float:
    return boundary_f1(progress(list(rows(data / task / "test.jsonl.gz"))), split)


SPLITTERS: dict[str, Splitter] = {"punkt": split_punkt, "pysbd": split_pysbd, "sentencex": split_sentencex}
# The cheapest come first. quality.py leaves out of "best peer" those whose name starts with "model:".
SUMMARIZERS: list[tuple[str, Summarizer, list[Task]]] = [
    ("lead", lead_words, COMPRESSIONS),
    ("lead", lead, SUMMARIES + ANSWERS),
    ("bm25", bm25, WITH_TITLE + ANSWERS),
    ("bm25 + passage", bm25_with_passage, ANSWERS),
    # On the validation rows of these two tasks, BM25 scores over a point higher with the stop words left in.
    ("bm25", functools.partial(bm25, keep_stop_words=True), WITH_QUERY),
    ("bm25 + passage", functools.partial(bm25_with_passage, keep_stop_words=True), WITH_QUERY),
    ("sumy luhn", sumy(LuhnSummarizer), SUMMARIES),
    ("lede", run_lede, SUMMARIES + ANSWERS),
    ("sumy textrank", sumy(TextRankSummarizer), SUMMARIES),
    ("sumy lsa", sumy(LsaSummarizer), SUMMARIES),
    ("sumy lexrank", sumy(LexRankSummarizer), SUMMARIES),
    ("model: distilgpt2 loss", surprising_words, COMPRESSIONS),
    ("model: LLMLingua-2 mBERT", llmlingua, COMPRESSIONS),
    ("model: MiniLM reranker", rerank, ENGLISH_ANSWERS),
]
# For each task and peer, the function from the data folder to the score.
MEASUREMENTS: dict[tuple[str, str], Callable[[Path], float]] = {
    (task, peer): functools.partial(score_splitter, split, task)
    for peer, split in SPLITTERS.items()
    for task in BOUNDARIES
} | {
    (task.name, peer): functools.partial(score_summarizer, summarize, task)
    for peer, summarize, tasks in SUMMARIZERS
    for task in tasks
}
TASK_NAMES = [*(task.name for task in SUMMARIES + ANSWERS + COMPRESSIONS), *BOUNDARIES]
PEER_NAMES = list(dict.fromkeys(peer for _, peer in MEASUREMENTS))


def write_atomically(path: Path, text: str) -> None:
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with temporary.open("w") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def record(task: str, peer: str, score: float) -> None:
    """Rewrites peers.json with a line for each task, in a fixed order, and without what this script cannot measure."""
    scores: Scores = peer_scores() if PEERS_FILE.exists() else {}
    scores.setdefault(task, {})[peer] = round(score, 2)
    lines = []
    for name in TASK_NAMES:
        known = [one for one in PEER_NAMES if (name, one) in MEASUREMENTS and one in scores.get(name, {})]
        if own := {one: scores[name][one] for one in known}:
            lines.append(f"  {json.dumps(name)}: {json.dumps(own)}")
    write_atomically(PEERS_FILE, "{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    options = parser(__doc__)
    for kind, names in [("task", TASK_NAMES), ("peer", PEER_NAMES)]:
        only = f"only these, of: {', '.join(names)}"
        options.add_argument(f"--{kind}s", nargs="+", choices=names, default=names, metavar=kind.upper(), help=only)
    options.add_argument("--restart", action="store_true", help="measure again what an interrupted run had finished")
    args = options.parse_args()
    chosen = [(task, peer) for task, peer in MEASUREMENTS if task in args.tasks and peer in args.peers]
    if not chosen:
        options.error("none of these peers runs on any of these tasks")
    for task, _ in chosen:
        if not (path := args.data / task / "test.jsonl.gz").is_file():
            options.error(f"{path} is missing; leave its task out with --tasks")
    download_punkt()
    warnings.filterwarnings("ignore", "Number of words", module="sumy")

    # What unfinished runs have measured, and from which data.
    args.results.mkdir(parents=True, exist_ok=True)
    checkpoint, data = args.results / "peers-done.json", str(args.data.resolve())
    done = {tuple(entry) for entry in json.loads(checkpoint.read_text())} if checkpoint.exists() else set()
    this_run = {(data, task, peer) for task, peer in chosen}
    if args.restart:
        done -= this_run
    for number, (task, peer) in enumerate(chosen, 1):
        label = f"[{number}/{len(chosen)}] {peer} on {task}"
        if (data, task, peer) in done:
            print(f"{label}: already measured", flush=True)
            continue
        score = MEASUREMENTS[task, peer](args.data)
        record(task, peer, score)
        done.add((data, task, peer))
        write_atomically(checkpoint, json.dumps(sorted(done)))
        print(f"{label}: {score:.2f}", flush=True)
    write_atomically(checkpoint, json.dumps(sorted(done - this_run)))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        print("Interrupted. Run the same command to resume.", file=sys.stderr)
        sys.exit(130)
