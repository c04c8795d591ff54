import re
import tomllib

import pytest
import yaml

import gistr
from support import REPOSITORY, call_tools

YAML = """\
defaults: &base
  retries: 3
  hosts: [a, b,
    c]
# The night run.
jobs:
- name: build
  script: |
    make
    # not a comment
    make test
  env:
    <<: *base
    level: 2
- name: ship
  note: a long value
    that wraps
  after:
    - tag
    - mail
---
port: 80
"""
TOML = '''\
title = """
[not a table]
"""
[[boat]]
name = "Tern"
crew = [
  "Ana",
  "Ben",
]
[boat.engine]
power = 40
[[boat]]
name = "Gull"
[boat.engine]
power = 9
'''
HISTORY = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Tell me of tides. " * 40},
    {"role": "assistant", "content": "The moon pulls the sea."},
    {"role": "user", "content": "Why?"},
]


def is_part(cut, whole):
    if isinstance(cut, dict):
        return all(is_part(value, whole[key]) for key, value in cut.items())
    if isinstance(cut, list):
        return all(any(type(own) is type(item) and is_keyed(item, own) for own in whole) for item in cut)
    return cut is None or cut == whole


def is_keyed(item, own):
    return (not isinstance(item, dict) or item.keys() <= own.keys()) and is_part(item, own)


@pytest.mark.parametrize("method", ["auto", "random"])
@pytest.mark.parametrize(
    ("name", "text", "load"),
    [
        ("a.yml", YAML, lambda text: [one or {} for one in yaml.safe_load_all(text + "\n")]),
        ("a.toml", TOML, tomllib.loads),
        ("b.toml", (REPOSITORY / "Cargo.toml").read_text(), tomllib.loads),
    ],
    ids=["yaml", "toml", "manifest"],
)
def test_cut_configuration_parses_and_has_only_its_own_values(tmp_path, method, name, text, load):
    (path := tmp_path / name).write_text(text)
    for chars in range(30, len(text), max(3, len(text) // 90)):
        cut = gistr.summarize(path, chars=chars, method=method, seed=chars, quiet=True).text
        assert cut and is_part(load(cut), load(text)), cut


def test_a_history_is_fitted_from_python_and_over_http(server):
    fitted = gistr.fit_messages(iter(HISTORY), tokens=30)
    assert fitted == [HISTORY[0], HISTORY[-1]]
    assert server.post("/v1/fit_messages", {"messages": HISTORY, "tokens": 30}).json == {"messages": fitted}
    assert server.post("/v1/fit_messages", {"messages": HISTORY, "tokens": 3}).json["kind"] == "budget"
    with pytest.raises(gistr.BudgetError):
        gistr.fit_messages(HISTORY, tokens=3)


def test_http_gives_offsets_as_javascript_counts_them(server):
    text = "The 🐊 slept by the café. Dogs travel free."
    for path, keys in ("summarize", {"ratio": 1, "order": "rank", "keep": "Dogs"}), ("split", {}):
        spans = server.post(f"/v1/{path}", {"document": text, "offsets": "utf16", **keys}).json["spans"]
        sliced = [text.encode("utf-16-le")[2 * span["start"] : 2 * span["end"]].decode("utf-16-le") for span in spans]
        assert len(spans) == 2 and sliced == [span["text"] for span in spans]


def test_a_file_that_cannot_be_read_is_skipped_if_asked(tmp_path):
    with pytest.warns(gistr.GistrWarning, match="skipped"):
        assert gistr.summarize(["Dogs travel free.", tmp_path / "gone.txt"], skip_unreadable=True).spans


def test_mcp_reads_code_by_line_and_never_ends_inside_a_word(tmp_path):
    code = "".join(f"def berth_{n}():\n    return 'moorings' * {n}\n\n" for n in range(50)) + "def tide():\n    pass\n"
    (tmp_path / "port.py").write_text(code)
    calls = [
        ("summarize", {"path": "port.py", "query": "tide"}),
        ("expand", {"path": "port.py", "line": 31, "tokens": 40}),
        *(("expand", {"path": "port.py", "start": 6, "end": 31, "tokens": tokens}) for tokens in range(14, 24)),
    ]
    found, by_line, *around = (result.content[0].text for result in call_tools(["--root", tmp_path], calls))
    assert "line 151]\ndef tide():\n    pass" in found and "def berth_10():" in by_line
    assert all(set(re.findall(r"\w+", text.partition("\n")[2])) <= set(re.findall(r"\w+", code)) for text in around)
