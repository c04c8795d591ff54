"""Threads, signals and forks. Work that should be cut short is far too long to finish, so nothing here is timed."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import gistr
from support import HARBOUR, MODELS, story


def python(code):
    line = [sys.executable, "-c", f"import gistr, os\nfrom support import *\n{code}"]
    return subprocess.Popen(line, cwd=__file__.rpartition("/")[0], stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("sentences", [500, 20_000], ids=["on this thread", "on another"])
def test_other_threads_run_meanwhile(sentences):
    summarizer, text, order = gistr.Summarizer(), story(0, sentences), []
    ready, interval = threading.Event(), sys.getswitchinterval()
    other = threading.Thread(target=lambda: (ready.wait(), order.append("other")))
    other.start()
    # Now only a release of the GIL lets the other thread in.
    sys.setswitchinterval(1000)
    try:
        ready.set()
        for _ in range(20_000 // sentences):
            summarizer.summarize(text)
        order.append("this")
    finally:
        sys.setswitchinterval(interval)
    other.join()
    assert order == ["other", "this"]


def test_threads_share_a_summarizer():
    summarizer, texts = gistr.Summarizer(model=MODELS / "gpt2", words=30), [story(seed) for seed in range(16)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(summarizer.summarize, texts)) == summarizer.batch(texts)


@pytest.mark.parametrize("call", ["summarizer.summarize([text] * 100)", "summarizer.batch([text] * 100)"])
def test_ctrl_c_stops_a_call_and_the_summarizer_still_works(call):
    code = f"""
import signal, threading
summarizer, text = gistr.Summarizer(model=MODELS / "bert-masked", words=9), story(0, 5000)
threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    {call}
except KeyboardInterrupt:
    print(summarizer.summarize("Dogs travel free."))
"""
    with python(code) as process:
        try:
            assert process.communicate(timeout=120)[0] == "Dogs travel free.\n" and process.returncode == 0
        finally:
            process.kill()


def test_a_forked_child_can_use_what_its_parent_used():
    code = """
import signal
tools = [gistr.Summarizer(words=20, model=model) for model in (None, MODELS / "gpt2", MODELS / "trained-v1/nn-se")]
writer = gistr.Writer(model=MODELS / "trained-v1/nn-we", words=9, quiet=True)
results = lambda: [writer.write(HARBOUR), *(tool.batch([HARBOUR, MIXED]) for tool in tools)]
expected = results()
if (child := os.fork()) == 0:
    signal.alarm(60)
    is_same = results() == expected
    del tools, writer
    raise SystemExit(not is_same)
print(os.waitpid(child, 0)[1], results() == expected)
"""
    with python(code) as process:
        assert process.communicate(timeout=120)[0] == "0 True\n"


FIRST_USES = {
    "tokenizer": "gistr.summarize(HARBOUR, tokens=20, tokenizer=MODELS / 'gpt2')",
    "models": "gistr.summarize(HARBOUR, query='Pets?', tokens=9), gistr.summarize(HARBOUR, unit='word', words=9)",
    "languages": "gistr.summarize(['我们去港口看船。', 'Die Fähre fährt nicht, weil es stürmt.'], words=5)",
    "structure": "gistr.summarize('error: no tide\\n' * 40, input_format='log', words=9)",
}


@pytest.mark.parametrize("call", FIRST_USES.values(), ids=FIRST_USES)
def test_a_child_works_if_it_is_forked_during_another_threads_first_call(call):
    code = f"""
import signal, threading, time
use = lambda: ({call})
first, children = threading.Thread(target=use), []
first.start()
while not children or (first.is_alive() and len(children) < 12):
    time.sleep(0.0001 * len(children) ** 2)
    if (child := os.fork()) == 0:
        signal.alarm(60)
        use()
        os._exit(0)
    children.append(child)
print({{os.waitpid(child, 0)[1] for child in children}})
"""
    with python(code) as process:
        assert process.communicate(timeout=120)[0] == "{0}\n"


def test_a_child_works_if_it_is_forked_while_another_thread_summarizes():
    code = """
import signal, threading
use = lambda: gistr.summarize(["The ferry sails."] * 300, words=5, method="lead")
done, statuses = threading.Event(), set()
def work():
    while not done.is_set():
        use()
use()
threading.Thread(target=work).start()
for _ in range(200):
    if (child := os.fork()) == 0:
        signal.alarm(30)
        use()
        os._exit(0)
    statuses.add(os.waitpid(child, 0)[1])
done.set()
print(statuses)
"""
    with python(code) as process:
        assert process.communicate(timeout=120)[0] == "{0}\n"


def test_the_packages_command_has_the_binarys_output_and_exit_codes():
    def run(*arguments):
        done = subprocess.run(
            [sys.executable, "-m", "gistr", *arguments], input=HARBOUR, text=True, capture_output=True
        )
        return done.returncode, done.stdout

    assert run("-q", "dogs", "-n", "1") == (0, "Dogs still travel free.\n")
    assert run("text", "-") == (0, HARBOUR)
    assert [run("absent.txt")[0], run("--nonsense")[0]] == [1, 2]


def test_ctrl_c_ends_the_packages_command():
    line = [sys.executable, "-m", "gistr", "batch", "-"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        # More than a pipe holds, so the command is reading by the time that this returns.
        process.stdin.write(b'{"document": "The dam held."}\n' * 10_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
