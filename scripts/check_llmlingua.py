"""Makes the same calls to LLMLingua and to `gistr.compat`, and fails if gistr's result could not stand in.

It needs the gistr package, `llmlingua==0.2.2` and `transformers<5`, and downloads LLMLingua-2's model, of 700 MB.
"""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import llmlingua

from gistr.compat import PromptCompressor

MODEL = "microsoft/llmlingua-2-bert-base-multilingual-cased-meetingbank"
TEXT = (Path(__file__).parents[1] / "samples/harbour.md").read_text()
CONTEXTS = [TEXT[: len(TEXT) // 2], TEXT[len(TEXT) // 2 :]]
NUMBERS = " ".join(f"Berth {number} took {number * 7} tonnes." for number in range(40))
CALLS: list[tuple[str, Any, dict[str, Any]]] = [
    ("compress_prompt", CONTEXTS, {"rate": 0.33}),
    ("compress_prompt", TEXT, {"rate": 0.5, "force_tokens": ["\n", "?", "ferry"]}),
    ("compress_prompt", CONTEXTS, {"instruction": "Be brief. " * 30, "question": "Why?", "target_token": 50}),
    ("compress_prompt", NUMBERS, {"rate": 0.2, "force_reserve_digit": True}),
    ("compress_prompt_llmlingua2", CONTEXTS, {"target_token": 80}),
    ("compress_prompt_llmlingua2", TEXT, {"rate": 0.6, "return_word_label": True, "drop_consecutive": True}),
]


def differences(ours: dict[str, Any], theirs: dict[str, Any], arguments: dict[str, Any]) -> Iterator[str]:
    yield from (f"lacks {key}" for key, value in theirs.items() if type(ours.get(key)) is not type(value))
    # LLMLingua counts each context alone, and gistr the joined prompt.
    if abs(ours["origin_tokens"] - theirs["origin_tokens"]) > len(CONTEXTS):
        yield f"counts {ours['origin_tokens']} tokens, not {theirs['origin_tokens']}"
    # LLMLingua leaves a dropped context out of the list, where gistr has an empty string.
    if len(ours["compressed_prompt_list"]) < len(theirs["compressed_prompt_list"]):
        yield "has too few contexts"
    limit = arguments.get("target_token") or arguments["rate"] * ours["origin_tokens"]
    if not 0.8 * limit <= ours["compressed_tokens"] <= limit:
        yield f"keeps {ours['compressed_tokens']} tokens of {limit:.0f}"


def main() -> None:
    warnings.simplefilter("ignore")
    real = llmlingua.PromptCompressor(MODEL, device_map="cpu", use_llmlingua2=True)
    compat, faults = PromptCompressor(MODEL, use_llmlingua2=True), 0
    for method, context, arguments in CALLS:
        ours, theirs = (getattr(compressor, method)(context, **arguments) for compressor in (compat, real))
        words, their_words = (set(result["compressed_prompt"].split()) for result in (ours, theirs))
        found = list(differences(ours, theirs, arguments))
        faults += len(found)
        print(
            f"{method}({', '.join(arguments)}): {ours['compressed_tokens']} tokens beside"
            f" {theirs['compressed_tokens']}, {len(words & their_words) / len(words):.0%} of the words shared",
            *found,
            sep="; ",
        )
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()
