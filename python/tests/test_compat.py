import ast
import inspect
import random
import re
from importlib import metadata

import pytest
from rouge_score import rouge_scorer as real_scorer
from rouge_score import scoring as real_scoring

import gistr
from gistr.compat import PromptCompressor, _llmlingua, rouge_scorer, scoring
from support import HARBOUR, MIXED, MODELS, story

METRICS = ["rouge1", "rouge2", "rouge4", "rougeL", "rougeLsum"]
CONTEXTS = [story(0), HARBOUR, story(1)]
count = gistr.Summarizer(tokenizer="cl100k_base").count_tokens


class Letters:
    def tokenize(self, text):
        return [letter for letter in text if not letter.isspace()]


def pairs(number):
    draw, words = random.Random(0), [*re.split(" ", HARBOUR + MIXED), "\n", "\n\n", "İ", "K", "running", "dying"]
    return [[" ".join(draw.choices(words, k=draw.randrange(40))) for _ in range(2)] for _ in range(number)]


@pytest.mark.parametrize("settings", [{}, {"use_stemmer": True}, {"tokenizer": Letters()}])
def test_scores_are_rouge_scores(settings):
    ours, real = (module.RougeScorer(METRICS, **settings) for module in (rouge_scorer, real_scorer))
    for target, prediction in [*pairs(100), ("", ""), (b"The dam held.", "the dam")]:
        if isinstance(target, bytes) and "tokenizer" in settings:
            continue
        expected = {name: pytest.approx(score) for name, score in real.score(target, prediction).items()}
        assert ours.score(target, prediction) == expected, (target, prediction)
    targets, prediction = [story(seed, 2) for seed in range(4)], story(9, 2)
    expected = {name: pytest.approx(score) for name, score in real.score_multi(targets, prediction).items()}
    assert ours.score_multi(targets, prediction) == expected


def test_what_a_scorer_cannot_match_raises_or_warns():
    with pytest.raises(ValueError, match="rougeX"):
        rouge_scorer.RougeScorer(["rougeX"])
    with pytest.warns(gistr.GistrWarning, match="NLTK"):
        scorer = rouge_scorer.RougeScorer(["rougeL", "rougeLsum"], split_summaries=True)
    scores = scorer.score("Red fox ran. Blue owl slept.", "Blue owl slept. Red fox ran.")
    assert (scores["rougeL"].fmeasure, scores["rougeLsum"].fmeasure) == (0.5, 1.0)


@pytest.mark.parametrize("confidence", [0.95, 0.5])
def test_intervals_match_rouge_scores_up_to_sampling_noise(confidence):
    ours, real = (module.BootstrapAggregator(confidence, 4000) for module in (scoring, real_scoring))
    for target, prediction in pairs(60):
        for aggregator in ours, real:
            aggregator.add_scores(rouge_scorer.RougeScorer(["rouge1"]).score(target, prediction))
    real_scoring.np.random.seed(0)
    found, expected = ours.aggregate()["rouge1"], real.aggregate()["rouge1"]
    width = expected.high.fmeasure - expected.low.fmeasure
    assert all(own == pytest.approx(theirs, abs=width / 6) for own, theirs in zip(found, expected, strict=True))
    assert ours.aggregate()["rouge1"] == found


def real_method(name):
    """LLMLingua's source, since running it takes PyTorch. scripts/check_llmlingua.py does run it."""
    source = metadata.distribution("llmlingua").locate_file("llmlingua/prompt_compressor.py").read_text()
    compressor = next(node for node in ast.parse(source).body if getattr(node, "name", "") == "PromptCompressor")
    return next(node for node in compressor.body if getattr(node, "name", "") == name)


def real_defaults(name):
    arguments = real_method(name).args
    return dict(
        zip([one.arg for one in arguments.args][::-1], map(ast.literal_eval, arguments.defaults[::-1]), strict=False)
    )


def test_llmlinguas_arguments_are_all_taken_and_its_keys_all_given():
    assert list(inspect.signature(PromptCompressor).parameters)[:-1] == list(real_defaults("__init__"))[::-1]
    defaults = real_defaults("compress_prompt")
    result = PromptCompressor().compress_prompt(CONTEXTS, **defaults)
    assert result == PromptCompressor()(CONTEXTS)
    assert _llmlingua._WITHOUT_EFFECT.items() <= defaults.items()
    for method in ["compress_prompt", "compress_prompt_llmlingua2"]:
        returned = [node for node in ast.walk(real_method(method)) if isinstance(node, ast.Dict) and node.keys]
        assert returned and all(key.value in result for node in returned for key in node.keys)


@pytest.mark.parametrize("name", _llmlingua._WITHOUT_EFFECT)
def test_no_argument_is_silently_ignored(name):
    default = _llmlingua._WITHOUT_EFFECT[name]
    with pytest.warns(gistr.GistrWarning, match=name):
        PromptCompressor().compress_prompt(CONTEXTS, **{name: not default if isinstance(default, bool) else 3})


def test_no_constructor_argument_or_unknown_argument_is_silently_ignored():
    for keywords in [{"model_config": {"revision": "main"}}, {"device_map": "balanced"}]:
        with pytest.warns(gistr.GistrWarning, match=next(iter(keywords))):
            PromptCompressor(**keywords)
    with pytest.warns(gistr.GistrWarning, match="on the CPU"):
        PromptCompressor(str(MODELS / "gpt2"), "cuda")
    with pytest.raises(TypeError, match="no argument ratio"):
        PromptCompressor().compress_prompt(CONTEXTS, ratio=0.5)


def test_a_target_that_the_instruction_is_over_applies_to_the_context():
    instruction = "Answer in French, and be brief. " * 6
    with pytest.warns(gistr.GistrWarning, match="context only"):
        result = PromptCompressor().compress_prompt(CONTEXTS, instruction, target_token=30)
    assert result["compressed_prompt"].startswith(instruction)
    assert 20 <= result["compressed_tokens"] - count(instruction) <= 30


def test_digits_that_do_not_all_fit_come_first_and_never_raise():
    text = " ".join(f"Berth {number} was painted again last spring." for number in range(101, 140))
    with pytest.warns(gistr.GistrWarning, match="force_reserve_digit"):
        result = PromptCompressor().compress_prompt(text, target_token=20, force_reserve_digit=True)
    assert result["compressed_tokens"] <= 20 and len(re.findall(r"\d+", result["compressed_prompt"])) >= 4


def test_compress_prompt_llmlingua2_takes_its_arguments_and_leaves_the_compressor_as_it_was():
    compressor, expected = PromptCompressor(), PromptCompressor(use_llmlingua2=True)(CONTEXTS)
    assert compressor.compress_prompt_llmlingua2(CONTEXTS, **real_defaults("compress_prompt_llmlingua2")) == expected
    assert compressor.compress_prompt_llmlingua2(CONTEXTS, 0.2)["compressed_tokens"] <= 0.2 * expected["origin_tokens"]
    assert not compressor.use_llmlingua2


@pytest.mark.filterwarnings("ignore:classifier takes no account of")
@pytest.mark.parametrize("model", [None, str(MODELS / "bert-keep")])
def test_the_rate_and_the_target_cap_the_whole_prompt_and_are_used(model):
    compressor, instruction, question = PromptCompressor(model), "Answer briefly.", "Can lorries board?"
    origin = count("\n\n".join([instruction, *CONTEXTS, question]))
    for keywords, limit in [({"rate": 0.33}, int(origin * 0.33)), *(({"target_token": n}, n) for n in (60, 201))]:
        result = compressor.compress_prompt(CONTEXTS, instruction, question, **keywords)
        prompt = result["compressed_prompt"]
        assert prompt.startswith(f"{instruction}\n\n") and prompt.endswith(f"\n\n{question}")
        assert 0.9 * limit <= result["compressed_tokens"] == count(prompt) <= limit
        assert (result["origin_tokens"], result["ratio"]) == (origin, f"{origin / count(prompt):.1f}x")


def test_the_question_steers_and_what_is_forced_stays():
    compress = PromptCompressor().compress_prompt
    assert "Lorries" in compress(CONTEXTS, question="Can lorries board?", target_token=40)["compressed_prompt"]
    assert "benches." not in compress(HARBOUR, rate=0.2)["compressed_prompt"]
    assert "benches." in compress(HARBOUR, rate=0.2, force_tokens=["benches", "\n", "?"])["compressed_prompt"]
    digits = re.findall(r"\d", compress(HARBOUR, force_reserve_digit=True)["compressed_prompt"])
    assert digits == re.findall(r"\d", HARBOUR)
    assert compress(CONTEXTS, rate=1)["compressed_prompt"] == "\n\n".join(CONTEXTS)
    ranked = compress(CONTEXTS, "", "Can lorries board?", reorder_context="sort", concate_question=False)
    assert ranked["compressed_prompt"].startswith(ranked["compressed_prompt_list"][1])
    assert "?" not in ranked["compressed_prompt"]


def test_calls_that_llmlingua_takes_do_not_fail_for_want_of_room():
    compress = PromptCompressor().compress_prompt
    with pytest.warns(gistr.GistrWarning, match="punctuation"):
        result = compress(HARBOUR, rate=0.2, force_tokens=["\n", ".", ",", "benches"])
    assert "benches." in result["compressed_prompt"] and result["compressed_tokens"] <= count(HARBOUR) / 5
    with pytest.warns(gistr.GistrWarning, match="context only"):
        result = compress("The ferry leaves at noon on most days.", "Answer briefly and with care.", "When does it go?")
    assert result["compressed_prompt_list"] != [""]
    with pytest.raises(gistr.BudgetError, match="force_tokens"):
        compress(HARBOUR, target_token=3, force_tokens=["the"])


def test_the_list_of_contexts_lines_up_and_a_rate_of_1_keeps_all():
    compress, contexts = PromptCompressor(use_llmlingua2=True).compress_prompt, ["Cats sleep", "Owls hunt", HARBOUR]
    assert compress(contexts, rate=1.0)["compressed_prompt_list"] == contexts
    first, second, third = compress(contexts, question="lorries", target_token=20)["compressed_prompt_list"]
    assert (first, second) == ("", "") and "Lorries" in third


def test_llmlingua_2_gives_only_the_context_and_can_label_its_words():
    result = PromptCompressor(use_llmlingua2=True).compress_prompt(HARBOUR, question="dogs?", return_word_label=True)
    labelled = [part.rsplit(" ", 1) for part in result["fn_labeled_original_prompt"].split("\t\t|\t\t")]
    assert " ".join(word for word, _ in labelled).split() == HARBOUR.split()
    assert " ".join(word for word, label in labelled if label == "1").split() == result["compressed_prompt"].split()
    assert result["compressed_tokens"] <= count(HARBOUR) / 2 == result["origin_tokens"] / 2
