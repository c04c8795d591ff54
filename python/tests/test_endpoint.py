"""Writing through a real OpenAI-compatible server."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import gistr
import llama_server

SAMPLE = Path(__file__).parents[2] / "samples/harbour.md"
KEY = "key-of-this-test"

pytestmark = pytest.mark.llama_server


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    # The other tests run offline, so the download has a process of its own.
    files = ["config.json", "tokenizer*.json", "model.safetensors"]
    code = f"import huggingface_hub as h; print(h.snapshot_download({llama_server.MODEL!r}, allow_patterns={files}))"
    folder = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"HF_HUB_OFFLINE": "0"}, text=True)
    model = tmp_path_factory.mktemp("model") / "model.gguf"
    llama_server.convert(Path(folder.strip()), model)
    with llama_server.serving(model, "--ctx-size", "512", "--parallel", "1", "--api-key", KEY) as address:
        yield address


@pytest.fixture
def write(endpoint, monkeypatch):
    monkeypatch.setenv("GISTR_API_KEY", KEY)
    return lambda source, **options: gistr.write(source, endpoint=endpoint, model="small", **options)


def test_the_text_is_about_the_source_and_within_the_budget(write):
    written = write(SAMPLE, words=60, input_tokens=250)
    assert 10 < len(written.text.split()) <= 60
    assert any(sentence.support for sentence in written.sentences), written.text


def test_a_prompt_past_the_context_says_what_to_lower(write):
    text = " ".join(f"Crew {number} moved {number * 7} crates to the quay." for number in range(400))
    with pytest.raises(gistr.TooLongError, match="too long for its model.*lower `input_tokens`"):
        write(text, words=30, input_tokens=2000)


def test_a_wrong_key_is_not_repeated(write, monkeypatch):
    monkeypatch.setenv("GISTR_API_KEY", "a-wrong-key")
    with pytest.raises(gistr.Error, match="401.*GISTR_API_KEY") as raised:
        write(SAMPLE, words=30, input_tokens=250)
    assert "a-wrong-key" not in str(raised.value)
