import json
import os
import re
import shutil
import subprocess

import pytest

import gistr
from support import FILES, GISTR, HARBOUR, MODELS, REPOSITORY, call_tools, command, story, with_mcp

SECRET = "The vault code is 4711."
count = gistr.Summarizer().count_tokens


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "root").joinpath("notes").mkdir(parents=True)
    (root / "notes/harbour.md").write_text(HARBOUR)
    (root / "notes/long.txt").write_text(story(0, 400))
    shutil.copy(FILES / "report.pdf", root)
    shutil.copy(REPOSITORY / "crates/server/src/mcp/roots.rs", root)
    return root


def text_of(result):
    (content,) = result.content
    return content.text


def passages(text):
    for part in re.split(r"(?:\A|\n\n)# (?=.*\n\[\d)", text)[1:]:
        name = part.partition("\n")[0]
        yield from ((name, int(start), int(end)) for start, end in re.findall(r"^\[(\d+)-(\d+)", part, re.MULTILINE))


def test_the_tools_are_listed_as_read_only(root):
    tools = with_mcp(["mcp", "--root", root], lambda session: session.list_tools()).tools
    assert [(tool.name, tool.annotations.read_only_hint) for tool in tools] == [("summarize", True), ("expand", True)]
    assert all(each["description"] for tool in tools for each in tool.input_schema["properties"].values())


@pytest.mark.parametrize("unit", ["sentence", "word", "paragraph"])
def test_the_whole_answer_fits_the_budget_and_uses_it(root, unit):
    budgets = [100, 300, 2000]
    calls = [("summarize", {"path": ".", "query": "Can lorries board?", "tokens": n, "unit": unit}) for n in budgets]
    for budget, result in zip(budgets, call_tools(["--root", root], calls), strict=True):
        assert count(text_of(result)) <= budget and "# notes/harbour.md\n[" in text_of(result), text_of(result)
        assert unit == "paragraph" or ("Lorries" in text_of(result) and count(text_of(result)) > 0.6 * budget)


def test_a_query_without_a_budget_gets_its_answer_or_is_told_that_nothing_matches(root):
    queries = ["Can lorries board?", "kafka consumer lag"]
    calls = [("summarize", {"path": "notes/harbour.md", "query": query}) for query in queries]
    answered, unmatched = map(text_of, call_tools(["--root", root], calls))
    assert "Lorries" in answered and count(answered) < 80 and "seems to match" not in answered
    assert "seems to match" in unmatched
    assert " line 22 § Skerry harbour reopens after storm repairs > What changes for passengers] Lorries" in answered


def test_every_passage_that_is_given_can_be_expanded(root):
    async def talk(session):
        given = list(passages(text_of(await session.call_tool("summarize", {"path": ".", "tokens": 900}))))
        assert len({name for name, _, _ in given}) > 2
        texts = {name: command("text", root / name).encode() for name, _, _ in given}
        for name, start, end in given:
            answer = text_of(
                await session.call_tool("expand", {"path": name, "start": start, "end": end, "tokens": 950})
            )
            head, _, text = answer.partition("\n")
            low, high, size = map(int, re.findall(r"\d+", head))
            assert low <= start < end <= high and high - low > end - start and count(answer) <= 950
            assert (text, size) == (texts[name][low:high].decode(), len(texts[name]))

    with_mcp(["mcp", "--root", root], talk)


def test_a_passage_is_expanded_in_the_pages_that_it_was_given_from(root):
    async def talk(session):
        keys = {"path": "report.pdf", "sentences": 1}
        given = text_of(await session.call_tool("summarize", {**keys, "pages": 2}))
        await session.call_tool("summarize", keys)
        ((name, start, end),) = passages(given)
        expanded = await session.call_tool("expand", {"path": name, "start": start, "end": end, "tokens": 90.0})
        assert given.split("] ", 1)[1] in text_of(expanded)

    with_mcp(["mcp", "--root", root], talk)


def test_an_agent_can_read_on_with_offsets_of_its_own(root, tmp_path):
    (other := tmp_path / "other").mkdir()
    (other / "zh.txt").write_text("鳄鱼在沼泽里晒太阳。" * 200)
    calls = [
        ("expand", {"path": "zh.txt", "start": 1, "end": 10**6, "tokens": 40}),
        ("summarize", {"path": ".", "query": "鳄鱼", "tokens": 2000}),
    ]
    start, everywhere = call_tools(["--root", root, "--root", other], calls)
    assert re.fullmatch(r"\[0-\d+ of 6000\]\n鳄鱼.+", text_of(start)) and 30 < count(text_of(start)) <= 40
    assert "zh.txt" in text_of(everywhere) and "harbour.md" in text_of(everywhere)


def test_a_file_that_has_changed_is_not_expanded_at_the_old_offsets(root):
    async def talk(session):
        ((name, start, end),) = passages(
            text_of(await session.call_tool("summarize", {"path": "notes/harbour.md", "sentences": 1}))
        )
        (root / name).write_text(f"New. {HARBOUR}")
        return await session.call_tool("expand", {"path": name, "start": start, "end": end})

    result = with_mcp(["mcp", "--root", root], talk)
    assert result.is_error and "changed" in text_of(result)


def test_nothing_outside_the_roots_is_read(root, tmp_path):
    (outside := tmp_path / "root-two").mkdir()
    (outside / "secret.txt").write_text(SECRET)
    (root / "file.txt").symlink_to(outside / "secret.txt")
    (root / "folder").symlink_to(outside)
    (root / "inner.md").symlink_to(root / "notes/harbour.md")
    os.mkfifo(root / "pipe")
    paths = [
        "../root-two/secret.txt",
        str(outside / "secret.txt"),
        "file.txt",
        "folder",
        "folder/secret.txt",
        "..",
        "pipe",
    ]
    refused = [("summarize", {"path": path}) for path in paths]
    refused += [("expand", {"path": path, "start": 0, "end": 9}) for path in paths]
    for keys in [{"method": "tfidf", "idf": str(outside)}, {"model": str(MODELS / "gpt2")}]:
        refused.append(("summarize", {"path": ".", **keys}))
    allowed = [("summarize", {"path": path, "query": "vault code", "ratio": 1}) for path in [".", "inner.md"]]
    results = call_tools(["--root", root], refused + allowed)
    assert [result.is_error for result in results] == [True] * len(refused) + [False] * 2
    assert not any("4711." in text_of(result) for result in results)
    assert SECRET in text_of(call_tools(["--root", root, "--root", outside], refused[2:3])[0])


def test_one_huge_file_is_skipped_but_too_much_text_is_refused(root):
    calls = [("summarize", {"path": path}) for path in ["notes", "notes/long.txt"]]
    folder, file = call_tools(["--root", root, "--max-size", "2K"], calls)
    assert "harbour.md" in text_of(folder) and "too large: notes/long.txt" in text_of(folder)
    (root / "notes/again.md").write_text(HARBOUR)
    for result in file, call_tools(["--root", root, "--max-size", "2K"], calls)[0]:
        assert result.is_error and "over the limit" in text_of(result)


def test_a_mistake_is_a_result_that_says_what_to_do(root):
    calls = {
        "give a path": ("summarize", {}),
        "nearest is query": ("summarize", {"path": ".", "querry": "a"}),
        "give more": ("summarize", {"path": "notes/harbour.md", "tokens": 5}),
        "no passage": ("expand", {"path": "notes/harbour.md", "start": 9_999, "end": 99_999}),
    }
    for part, result in zip(calls, call_tools(["--root", root], calls.values()), strict=True):
        assert result.is_error and part in text_of(result), text_of(result)


def test_it_needs_a_root_and_ends_with_its_input(root):
    for arguments, code in [([], 2), (["--root", root / "absent"], 2), (["--root", root], 0)]:
        assert subprocess.run([GISTR, "mcp", *arguments], input=b"", capture_output=True, timeout=60).returncode == code


def test_a_line_that_is_not_json_gets_a_parse_error_and_the_session_goes_on(root):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    start = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}).encode()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([GISTR, "mcp", "--root", root], **pipes) as process:

        def ask(line):
            process.stdin.write(line + b"\n")
            return json.loads(process.stdout.readline())

        assert ask(b"hello")["error"]["code"] == -32700
        assert ask(start)["id"] == 1
        for line in [b'{"jsonrpc": "2.0", "id": 2, "method"', b'"\xff"']:
            reply = ask(line)
            assert (reply["id"], reply["error"]["code"]) == (None, -32700)
        assert ask(b'\n{"jsonrpc": "2.0", "id": 3, "method": "ping"}')["id"] == 3
        process.stdin.close()
        assert process.wait(60) == 0
