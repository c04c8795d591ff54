"""Records what transformers gives for fixed texts, for the tests of crates/pretrained to agree with.

    pip install torch transformers sentence-transformers
    python scripts/model_fixtures.py crates/pretrained/tests/fixtures

It makes a tiny model of each architecture with random weights, trains a tiny keep-or-drop classifier, and
records those and the pretrained models that gistr names. A model or a record that already exists is left as it is.
"""

import json
import random
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import sentence_transformers
import tokenizers
import torch
import transformers

TEXTS = [
    "The ferry leaves the north quay at noon, and it costs 12 euros.",
    "A storm shut the coast road on Monday. Nobody was hurt, but 40 homes lost power.",
]
QUERY = "When does the ferry leave?"
ARTICLE = (
    "The harbour board voted on Tuesday to close the north quay for eleven weeks, starting in March. Engineers found "
    "that the winter storms had loosened the stones under its outer wall. The island ferry will leave from the fish "
    "dock while the work goes on, and the first crossing of the day will move from seven to half past six. The board "
    "expects the repairs to cost 2.4 million euros, half of which will come from the region. Fishermen said that the "
    "dock is already crowded in spring, and asked for the work to wait until autumn. The board refused, because the "
    "wall might not last another winter."
)
# In tiny tokens, this is longer than ModernBERT's window and than the last of MPNet's distance buckets.
PARAGRAPH = ARTICLE[: ARTICLE.index(" The board expects")]
STEPS = 40
PASSES = 4
KEPT = "ferry quay noon storm road Monday homes power harbour board wall dock island 12 40 euros".split()  # noqa: SIM905

ENCODER: dict[str, Any] = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
DISTILLED = {"dim": 16, "hidden_dim": 24, "n_layers": 2, "n_heads": 2, "max_position_embeddings": 96}
BERT = ENCODER | {"max_position_embeddings": 96}
ROBERTA = ENCODER | {"max_position_embeddings": 98, "type_vocab_size": 1, "layer_norm_eps": 1e-5}
T5 = {"d_model": 16, "d_kv": 6, "d_ff": 24, "num_layers": 2, "num_heads": 2, "decoder_start_token_id": 1}
T5 |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 20}
ROPE = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 4.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LLAMA = ENCODER | {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8, "max_position_embeddings": 256}
LLAMA |= {"rope_parameters": ROPE | {"original_max_position_embeddings": 64}}
BART = {"d_model": 16, "max_position_embeddings": 96, "scale_embedding": True}
for side in ("encoder", "decoder"):
    BART |= {f"{side}_layers": 2, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 24}

# name: (class, config, the special tokens around one text and around two)
BERT_FRAME = ("<s> $A </s>", "<s> $A </s> $B:1 </s>:1")
ROBERTA_FRAME = ("<s> $A </s>", "<s> $A </s> </s> $B </s>")
TINY: dict[str, tuple[str, dict[str, Any], tuple[str, str]]] = {
    "gpt2": ("GPT2LMHeadModel", {"n_embd": 16, "n_layer": 2, "n_head": 2, "n_positions": 192}, ("$A", "$A $B")),
    "llama": ("LlamaForCausalLM", LLAMA, ("<s> $A", "<s> $A $B")),
    "bert-masked": ("BertForMaskedLM", BERT, BERT_FRAME),
    "bert-pairs": ("BertForSequenceClassification", BERT | {"num_labels": 1}, BERT_FRAME),
    "bert-vectors": ("BertModel", BERT, BERT_FRAME),
    "bert-keep": ("BertForTokenClassification", BERT | {"id2label": {0: "drop", 1: "keep"}}, BERT_FRAME),
    "distilbert-masked": ("DistilBertForMaskedLM", DISTILLED, BERT_FRAME),
    "distilbert-pairs": ("DistilBertForSequenceClassification", DISTILLED, BERT_FRAME),
    "roberta-masked": ("RobertaForMaskedLM", ROBERTA, ROBERTA_FRAME),
    "roberta-pairs": ("XLMRobertaForSequenceClassification", ROBERTA | {"num_labels": 1}, ROBERTA_FRAME),
    "t5": ("T5ForConditionalGeneration", T5 | {"feed_forward_proj": "gated-gelu"}, ("$A </s>", "$A $B </s>")),
    "bart": ("BartForConditionalGeneration", BART, ROBERTA_FRAME),
}
PRETRAINED = [
    "distilbert/distilgpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "distilbert/distilbert-base-uncased",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "sentence-transformers/all-MiniLM-L6-v2",
    "google-t5/t5-small",
    "google/flan-t5-small",
    "facebook/bart-large-cnn",
]

# These are recorded in encoders.json, on longer texts.
MPNET = ENCODER | {"max_position_embeddings": 258}
MODERNBERT = ENCODER | {"num_hidden_layers": 3, "max_position_embeddings": 256, "local_attention": 12}
MODERNBERT |= {"cls_token_id": 0, "sep_token_id": 2, "global_rope_theta": 900.0, "local_rope_theta": 20.0}
BIASED = MODERNBERT | {"norm_bias": True, "attention_bias": True, "mlp_bias": True, "classifier_bias": True}
BIASED |= {"layer_types": ["sliding_attention", "sliding_attention", "full_attention"], "classifier_activation": "silu"}
MEAN_POOLED = MODERNBERT | {"num_labels": 1, "classifier_pooling": "mean"}
TINY_ENCODERS: dict[str, tuple[str, dict[str, Any], tuple[str, str]]] = {
    "modernbert-masked": ("ModernBertForMaskedLM", MODERNBERT, BERT_FRAME),
    "modernbert-pairs": ("ModernBertForSequenceClassification", MEAN_POOLED, BERT_FRAME),
    "modernbert-pairs-cls": ("ModernBertForSequenceClassification", BIASED, BERT_FRAME),
    "modernbert-vectors": ("ModernBertModel", MODERNBERT, BERT_FRAME),
    "modernbert-keep": ("ModernBertForTokenClassification", MODERNBERT, BERT_FRAME),
    "mpnet-masked": ("MPNetForMaskedLM", MPNET, ROBERTA_FRAME),
    "mpnet-pairs": ("MPNetForSequenceClassification", MPNET | {"num_labels": 1}, ROBERTA_FRAME),
    "mpnet-vectors": ("MPNetModel", MPNET, ROBERTA_FRAME),
    "mpnet-keep": ("MPNetForTokenClassification", MPNET, ROBERTA_FRAME),
}
PRETRAINED_ENCODERS = ["answerdotai/ModernBERT-base", "microsoft/llmlingua-2-bert-base-multilingual-cased-meetingbank"]

# These are recorded in qwen.json.
QWEN = ENCODER | {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 256}
QWEN |= {"rope_parameters": {"rope_type": "default", "rope_theta": 700.0}}
TINY_QWENS: dict[str, tuple[str, dict[str, Any], tuple[str, str]]] = {
    "qwen2": ("Qwen2ForCausalLM", QWEN | {"tie_word_embeddings": True}, ("$A", "$A $B")),
    "qwen3": ("Qwen3ForCausalLM", QWEN | {"head_dim": 8}, ("$A", "$A $B")),
}
QWEN_CHAT = "{% if strftime_now('%Y') | int > 2000 %}the day {% endif %}{% if enable_thinking %}on {% endif %}"

# These are recorded in embedders.json, from sentence-transformers. id: (texts, the prompts that its card asks for)
FOREIGN = ["Die Fähre legt mittags ab.", "Паром отходит в полдень.", "渡轮中午出发。"]
PRETRAINED_EMBEDDERS: dict[str, tuple[list[str], dict[str, str] | None]] = {
    "sentence-transformers/all-mpnet-base-v2": ([TEXTS[0], ARTICLE], None),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": ([TEXTS[0], *FOREIGN], None),
    "intfloat/e5-small-v2": (TEXTS, {"query": "query: ", "document": "passage: "}),
}
# name: (the pooling config, config_sentence_transformers.json, sentence_bert_config.json) to put on bert-vectors
MODES = ["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]
FLAGS = ["lasttoken", "weightedmean_tokens", "mean_sqrt_len_tokens", "mean_tokens", "max_tokens", "cls_token"]
PROMPTS = {"prompts": {"query": "the work: ", "document": "the island "}}
TINY_EMBEDDERS: dict[str, tuple[dict[str, Any], dict[str, Any], dict[str, Any]]] = {
    **{mode: ({"pooling_mode": mode}, {}, {}) for mode in MODES},
    "flags": ({f"pooling_mode_{flag}": True for flag in FLAGS}, {}, {}),
    "prompts": ({"pooling_mode": "mean"}, PROMPTS, {}),
    "prompts-left-out": ({"pooling_mode": MODES, "include_prompt": False}, PROMPTS, {}),
    "lower-case": ({"pooling_mode": "mean"}, {}, {"do_lower_case": True}),
    "truncated": ({"pooling_mode": "mean"}, {"truncate_dim": 5}, {}),
}
CHAT = (
    "{% for message in messages %}\n<s>{{ message.role.upper() }}: {{ message.content | trim }}{{ eos_token }}\n"
    "{% endfor %}\n{% if add_generation_prompt %}\n<s>ANSWER:{% endif %}"
)


def tiny_tokenizer(frame: tuple[str, str]) -> Any:
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer.decoder = tokenizers.decoders.Metaspace()
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=150, special_tokens=specials, show_progress=False)
    tokenizer.train_from_iterator([*TEXTS, QUERY, ARTICLE], trainer)
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(*frame, [("<s>", 0), ("</s>", 2)])
    return tokenizer


def train_to_keep(model: Any, tokenizer: Any) -> None:
    """On shuffled words, to keep those of KEPT."""
    words, rng = sorted({*" ".join([*TEXTS, ARTICLE]).split(), *KEPT}), random.Random(0)
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(1500):
        line = rng.choices(words, k=16) + rng.choices(KEPT, k=4)
        rng.shuffle(line)
        encoded = tokenizer.encode(line, is_pretokenized=True)
        labels = [-100 if at is None else int(line[at].strip(".,") in KEPT) for at in encoded.word_ids]
        optimizer.zero_grad()
        model(torch.tensor([encoded.ids[:96]]), labels=torch.tensor([labels[:96]])).loss.backward()
        optimizer.step()


def make_tiny(name: str, folder: Path) -> None:
    kind, settings, frame = (TINY | TINY_ENCODERS | TINY_QWENS)[name]
    torch.manual_seed(0)
    architecture, tokenizer = getattr(transformers, kind), tiny_tokenizer(frame)
    ids = {"vocab_size": tokenizer.get_vocab_size(), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    model = architecture(architecture.config_class(**settings, **ids)).eval()
    if name == "bert-keep":
        train_to_keep(model, tokenizer)
    else:
        # Fresh norms and biases are ones and zeros, which would hide a mix-up.
        for weights in model.state_dict().values():
            weights.add_(0.3 * torch.randn_like(weights))
    if name in TINY_QWENS:
        model.generation_config.repetition_penalty = 1.3
    # One of them is in bf16 and in shards.
    model.to(torch.bfloat16 if name == "llama" else torch.float32)
    model.save_pretrained(folder, max_shard_size="12KB" if name == "llama" else "1GB")
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    if name == "llama":
        (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": "</s>"}))
        (folder / "chat_template.jinja").write_text(CHAT)
    if name in TINY_QWENS:
        (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": "</s>", "chat_template": "unused"}))
        (folder / "chat_template.jinja").write_text(QWEN_CHAT + CHAT)


def losses(logits: torch.Tensor, targets: list[int]) -> list[float]:
    return list(torch.nn.functional.cross_entropy(logits, torch.tensor(targets), reduction="none").tolist())


def masked_losses(model: Any, tokenizer: Any, text: str) -> list[float]:
    encoded = tokenizer.encode(text)
    found: dict[int, float] = {}
    mask = tokenizer.token_to_id("[MASK]") or tokenizer.token_to_id("<mask>")
    for turn in range(PASSES):
        rows = [at for at, word in enumerate(encoded.word_ids) if word is not None and word % PASSES == turn]
        hidden = [mask if at in rows else token for at, token in enumerate(encoded.ids)]
        logits = model(torch.tensor([hidden])).logits[0, rows]
        found |= dict(zip(rows, losses(logits, [encoded.ids[at] for at in rows]), strict=True))
    return [found[at] for at in sorted(found)]


def written(model: Any, source: str, tokenizer: Any, text: str) -> dict[str, Any]:
    prompt = tokenizer.encode(text).ids
    if any(name in source for name in ("llama", "qwen", "Instruct")):
        chat = transformers.PreTrainedTokenizerFast.from_pretrained(source)
        framed = chat.apply_chat_template(
            [{"role": "user", "content": text}], add_generation_prompt=True, tokenize=False
        )
        prompt = tokenizer.encode(framed, add_special_tokens=False).ids
    is_pair = model.config.is_encoder_decoder
    given = dict((getattr(model.config, "task_specific_params", None) or {}).get("summarization", {}))
    given = {key: value for key, value in given.items() if key not in ("prefix", "max_length", "min_length")}
    given |= {"max_new_tokens": STEPS, "min_new_tokens": 12, "min_length": 0, "do_sample": False}
    found: dict[str, Any] = {"prompt": text, "prompt_ids": prompt}
    for name, beams in (("greedy", 1), ("beams", 3)):
        ids = model.generate(torch.tensor([prompt]), **given | {"num_beams": beams})[0].tolist()
        found[name] = [token for token in ids[1 if is_pair else len(prompt) :] if token != model.config.eos_token_id]
    return found


def record(source: str, is_tiny: bool, texts: list[str]) -> dict[str, Any]:
    kind = transformers.AutoConfig.from_pretrained(source).architectures[0]
    model = getattr(transformers, kind).from_pretrained(source, dtype=torch.float32).eval()
    tokenizer = tokenizers.Tokenizer.from_file(transformers.utils.cached_file(source, "tokenizer.json"))
    tokenizer.no_padding()
    found: dict[str, Any] = {}
    for text in texts:
        single = torch.tensor([tokenizer.encode(text).ids])
        if kind.endswith(("LMHeadModel", "CausalLM")):
            ids = tokenizer.encode(text, add_special_tokens=False).ids
            key, numbers = (
                "causal",
                losses(model(torch.tensor([[model.config.bos_token_id, *ids[:-1]]])).logits[0], ids),
            )
        elif kind.endswith("MaskedLM"):
            key, numbers = "masked", masked_losses(model, tokenizer, text)
        elif kind.endswith("TokenClassification"):
            key, numbers = "keep", model(single).logits[0, 1:-1].softmax(-1)[:, 1].tolist()
        elif kind.endswith("SequenceClassification"):
            pair = tokenizer.encode(QUERY, text)
            segments = {"token_type_ids": torch.tensor([pair.type_ids])} if kind.startswith("Bert") else {}
            logits = model(torch.tensor([pair.ids]), **segments).logits[0].tolist()
            key, numbers = "pairs", [logits[-1] - sum(logits[:-1])]
        elif kind in ("BertModel", "ModernBertModel", "MPNetModel"):
            key, numbers = "vectors", torch.nn.functional.normalize(model(single)[0].mean(1))[0].tolist()
        else:
            continue
        found[key] = found.get(key, []) + [round(number, 6) for number in numbers]
    if model.can_generate():
        prompt = TEXTS[1] if is_tiny else ARTICLE if "bart" in source else f"summarize: {ARTICLE}"
        found["written"] = written(model, source, tokenizer, prompt)
    return found


def embedded(source: str, texts: list[str], prompts: dict[str, str] | None = None) -> dict[str, Any]:
    model = sentence_transformers.SentenceTransformer(source, device="cpu", prompts=prompts)
    passages = model.encode_document(texts, normalize_embeddings=True).flatten().tolist()
    query = model.encode_query(QUERY, normalize_embeddings=True).tolist()
    return {"texts": texts, "vectors": [round(x, 6) for x in passages], "query_vector": [round(x, 6) for x in query]}


def tiny_embedded(name: str, base: Path) -> dict[str, Any]:
    pooling, settings, transformer = TINY_EMBEDDERS[name]
    modules = [("Transformer", ""), ("Pooling", "pooling"), ("Normalize", "normalize")]
    files = {
        "modules.json": [
            {"idx": at, "name": str(at), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for at, (kind, path) in enumerate(modules)
        ],
        "pooling/config.json": pooling | {"word_embedding_dimension": ENCODER["hidden_size"]},
        "config_sentence_transformers.json": settings,
        "sentence_bert_config.json": transformer,
        # Without a class, transformers would rebuild the tiny tokenizer as a WordPiece one.
        "tokenizer_config.json": {"tokenizer_class": "TokenizersBackend", "pad_token": "<pad>", "eos_token": "</s>"},
    }
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(base, folder, dirs_exist_ok=True)
        for file, content in files.items():
            Path(folder, file).parent.mkdir(exist_ok=True)
            Path(folder, file).write_text(json.dumps(content))
        return {"files": files} | embedded(folder, TEXTS)


def record_models(out: Path) -> dict[str, Any]:
    tiny = {name: record(str(out / name), True, TEXTS) for name in TINY}
    pretrained = {name: record(name, False, TEXTS) for name in PRETRAINED}
    return {"texts": TEXTS, "query": QUERY, "article": ARTICLE, "tiny": tiny, "pretrained": pretrained}


def record_encoders(out: Path) -> dict[str, Any]:
    short, long = [TEXTS[0], PARAGRAPH], [TEXTS[0], ARTICLE]
    tiny = {name: {"texts": short} | record(str(out / name), True, short) for name in TINY_ENCODERS}
    pretrained = {name: {"texts": long} | record(name, False, long) for name in PRETRAINED_ENCODERS}
    return {"tiny": tiny, "pretrained": pretrained}


def record_qwens(out: Path) -> dict[str, Any]:
    return {"tiny": {name: record(str(out / name), True, TEXTS) for name in TINY_QWENS}}


def record_embedders(out: Path) -> dict[str, Any]:
    tiny = {name: tiny_embedded(name, out / "bert-vectors") for name in TINY_EMBEDDERS}
    pretrained = {name: embedded(name, *given) for name, given in PRETRAINED_EMBEDDERS.items()}
    return {"sentence_transformers": sentence_transformers.__version__, "tiny": tiny, "pretrained": pretrained}


def main() -> None:
    out = Path(sys.argv[1])
    transformers.logging.set_verbosity_error()
    for name in TINY | TINY_ENCODERS | TINY_QWENS:
        if not (out / name).exists():
            make_tiny(name, out / name)
    records = {"recorded.json": record_models, "encoders.json": record_encoders, "embedders.json": record_embedders}
    for file, make in (records | {"qwen.json": record_qwens}).items():
        if not (out / file).exists():
            with torch.no_grad():
                found = {"transformers": transformers.__version__} | make(out)
            (out / file).write_text(json.dumps(found) + "\n")


if __name__ == "__main__":
    main()
