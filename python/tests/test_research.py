"""`gistr.evaluate` and `gistr.train` do what the command does."""

import csv
import datetime
import json
import signal
import subprocess
import sys

import pandas
import pytest

import gistr
from support import MODELS, command, story


def row(seed):
    sentences = [story(seed * 20 + at, 1) for at in range(8)]
    return {"id": seed, "document": " ".join(sentences), "summary": "\n".join(sentences[2:4])}


ROWS = [row(seed) for seed in range(12)]


@pytest.fixture
def data(tmp_path):
    (path := tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    return path


def without_speed(report):
    return {**report, "methods": [{**method, "rows_per_second": None} for method in report["methods"]]}


def test_evaluate_gives_the_commands_report_for_rows_in_any_form(data):
    flags = ["-m", "lead,oracle", "-n", 2, "--stem", "--metrics", "1,Lsum", "--sample", 9, "--seed", 3, "-f", "json"]
    expected = without_speed(json.loads(command("eval", data, *flags)))
    frame = pandas.DataFrame(ROWS).assign(seen=datetime.date(2020, 1, 1), title=float("nan"))
    for rows in [data, str(data), ROWS, iter(ROWS), frame]:
        report = gistr.evaluate(rows, ["lead", "oracle"], sentences=2, stem=True, metrics=[1, "Lsum"], sample=9, seed=3)
        assert without_speed(report) == expected
    assert "oracle  100.00 (100.0-100.0)" in str(report)


def test_evaluate_compares_several_models_and_a_scorer():
    def third_and_fourth(units, query):
        return [at in (2, 3) for at in range(len(units))]

    models = [MODELS / "trained-v1/lreg", MODELS / "trained-v1/nn-se"]
    report = gistr.evaluate(ROWS, methods=["lead"], model=models, scorer=third_and_fourth, sentences=2)
    scores = {method["method"]: method["rouge2"]["mean"] for method in report["methods"]}
    assert list(scores) == ["lead", "custom", *map(str, models)]
    assert scores["lead"] < scores["custom"] == 1


def test_a_bad_row_is_named_and_left_out_and_a_bad_call_is_an_error():
    with pytest.warns(gistr.GistrWarning, match="1 row is left out"):
        report = gistr.evaluate([*ROWS, {"id": "bare", "document": "It rained."}], "lead")
    assert report["rows"] == 12 and report.failures == ['row "bare": it has no reference summary and no answer']
    with pytest.raises(gistr.InputError, match="name the field with `summary_field`"):
        gistr.evaluate([{"document": "It rained."}])
    with pytest.raises(gistr.InputError, match="choose one with `text_field`"):
        gistr.evaluate([{"prose": "It rained.", "summary": "Rain."}])
    with pytest.raises(gistr.UsageError, match="NaN"):
        gistr.evaluate(ROWS, scorer=lambda units, query: [float("nan")] * len(units))
    with pytest.raises(gistr.UsageError, match="the nearest is words"):
        gistr.evaluate(ROWS, wrods=9)


def test_evaluate_writes_a_blind_sheet_and_reads_it_back(tmp_path):
    gistr.evaluate(ROWS, ["lead", "oracle"], sentences=1, blind=(sheet := tmp_path / "sheet.csv"))
    lines = list(csv.DictReader(sheet.read_text(encoding="utf-8-sig").splitlines(keepends=True)))
    with sheet.open("w") as file:
        writer = csv.DictWriter(file, lines[0])
        writer.writeheader()
        writer.writerows({**line, "focus": 4} for line in lines)
    verdict = gistr.evaluate(judged=sheet)
    assert verdict == json.loads(command("eval", "--judged", sheet, "-f", "json")) and verdict["items"] == 12


@pytest.mark.parametrize(
    ("arch", "options", "flags"),
    [
        ("salience", {"from_": "auto"}, ["--from", "auto"]),
        ("nn-se", {"dropout": 0.3, "learning_rate": 0.01}, ["--set", "dropout=0.3", "--rate", 0.01]),
    ],
)
def test_train_gives_the_commands_weights(data, tmp_path, arch, options, flags):
    command("train", arch, "--data", data, "--out", tmp_path / "theirs", "--preset", "tiny", "--steps", 3, *flags)
    folder = gistr.train(arch, data=ROWS, out=tmp_path / "ours", preset="tiny", steps=3, quiet=True, **options)
    assert (folder / "model.safetensors").read_bytes() == (tmp_path / "theirs/model.safetensors").read_bytes()
    assert len(gistr.summarize(ROWS[0]["document"], model=folder, sentences=1).spans) == 1
    with pytest.raises(gistr.UsageError, match="pass `resume` to go on"):
        gistr.train(arch, data, folder)


def test_train_names_what_is_wrong(data, tmp_path):
    wrong = [
        ("nn-see", {}, "salience, "),
        ("nn-se", {"dropuot": 0.1}, "has no setting dropuot"),
        ("lreg", {"experts": 2}, "`experts` is for"),
        ("lreg", {"resume": True, "overwrite": True}, "give one"),
    ]
    for arch, options, message in wrong:
        with pytest.raises(gistr.UsageError, match=message):
            gistr.train(arch, data, tmp_path / "model", **options)
    with pytest.raises(gistr.InputError, match="absent.jsonl"):
        gistr.train("lreg", tmp_path / "absent.jsonl", tmp_path / "model")


def test_ctrl_c_saves_a_checkpoint_and_raises_keyboard_interrupt(data, tmp_path):
    code = "import gistr, sys; gistr.train('nn-se', *sys.argv[1:], preset='tiny', steps=10**6, checks=10**5)"
    process = subprocess.Popen([sys.executable, "-c", code, data, tmp_path / "m"], stderr=subprocess.PIPE, text=True)
    assert any("step 10:" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=60)[1]
    assert "KeyboardInterrupt" in errors and "with a checkpoint" in errors
    assert (tmp_path / "m/checkpoint.safetensors").exists()
