"""Freeze the outputs of Google's rouge-score, which crates/rouge is tested against.

Usage: pip install rouge-score==0.1.2 && python scripts/rouge_fixture.py
"""

import json
from pathlib import Path

from rouge_score import rouge_scorer, tokenizers  # type: ignore[import-untyped, import-not-found, unused-ignore]

FIXTURE = Path(__file__).parents[1] / "crates/rouge/tests/fixtures/rouge_score.jsonl"
METRICS = ["rouge1", "rouge2", "rouge3", "rougeL", "rougeLsum"]

# Words that reach each rule of the stemmer, and each of NLTK's departures from Porter.
STEMMER_WORDS = """
glasses ferries pies boats moss tied carried freed agreed bled moored sing rowing floated
doubled sized shipped filling hissed buzzing baking rained axed owed happy days spry yyyy
operational optional urgency vacancy organizer possibly radically traditionally recently
rarely famously civilization navigation elevator formalism activeness usefulness nervousness
locality activity stability hopefully geology biology duplicate talkative finalize elasticity
nautical careful darkness arrival clearance difference container atlantic portable
reversible assistant replacement shipment dependent adoption opinion caribou mechanism
navigate humidity dangerous expensive harmonize bridge rate install roll skies dying lying
tying news innings outing cannings howe proceed exceed succeed 1990s
"""

CASES: list[tuple[str, list[str]]] = [
    (
        "The ferry leaves at noon.",
        ["The ferries left the harbour at noon, running late."],
    ),
    ("red fox ran\nblue owl slept", ["blue owl slept\nred fox ran"]),
    ("the the the dam", ["the dam held the flood"]),
    ("tide wind\nwind tide rain", ["wind tide wind\n\nrain tide\r\nwind"]),
    (
        "It's 3.5 km to the U.S. border_post (e-mail us)!",
        ["its 3 5 km; the US border post"],
    ),
    (
        "Roads shut.\nThe dam held.",
        ["The dam held. Roads shut.", "Roads were shutting.", "dam"],
    ),
    ("kite boat", ["kite", "kite boat sail mast"]),
    ("", ["Nothing was said."]),
    ("Something was said.", ["... !"]),
    ("Naïve café owners in İzmir: γάτα", ["naive cafe owners in izmir"]),
    (
        STEMMER_WORDS,
        ["A glass ferry, carrying hopeful navigators.\nThe rated installation."],
    ),
]


def frozen_case(candidate: str, references: list[str], stem: bool) -> str:
    """One line of the fixture."""
    scores = rouge_scorer.RougeScorer(METRICS, stem).score_multi(references, candidate)
    case = {
        "candidate": candidate,
        "references": references,
        "stem": stem,
        "tokens": " ".join(tokenizers.DefaultTokenizer(stem).tokenize(candidate)),
        "scores": {name: [round(part, 9) for part in scores[name]] for name in METRICS},
    }
    return json.dumps(case) + "\n"


def main() -> None:
    """Write every case, with and without stemming."""
    lines = [frozen_case(*case, stem) for case in CASES for stem in (False, True)]
    FIXTURE.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
