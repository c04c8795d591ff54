"""The wheel that scripts/test.sh built, in an environment that has nothing else."""

import re
import subprocess
import sys
import zipfile

from support import REPOSITORY


def test_the_wheel_alone_runs_the_readmes_example_and_has_the_command(tmp_path):
    (wheel,) = REPOSITORY.glob("target/python/wheels/gistr-*-abi3-*.whl")
    assert {"gistr/py.typed", "gistr/_native.pyi"} <= set(zipfile.ZipFile(wheel).namelist())

    def run(*line):
        return subprocess.run(line, cwd=REPOSITORY, check=True, stdout=subprocess.PIPE, text=True).stdout

    run(sys.executable, "-m", "venv", "--without-pip", tmp_path)
    run(sys.executable, "-m", "pip", "--python", tmp_path / "bin/python", "install", "--no-index", wheel)
    example = re.search(r"```python\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.DOTALL)[1]
    expected = "Lorries over 12 tonnes cannot board until the ramp is replaced in June.\n"
    assert run(tmp_path / "bin/python", "-c", f"import gistr.compat\n{example}") == expected
    assert run(tmp_path / "bin/gistr", "samples/harbour.md", "-q", "can lorries board?", "-t", "20") == expected


def test_the_stubs_match_the_native_module(tmp_path):
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "gistr._native"], cwd=tmp_path, check=True)
