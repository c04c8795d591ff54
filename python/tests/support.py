"""What the tests share: the repository's files, the command, and clients for the two servers."""

import asyncio
import contextlib
import http.client
import json
import os
import random
import subprocess
from pathlib import Path
from typing import NamedTuple

import mcp
from mcp.client.stdio import stdio_client

REPOSITORY = Path(__file__).parents[2]
SAMPLE = REPOSITORY / "samples/harbour.md"
MODELS = REPOSITORY / "crates/pretrained/tests/fixtures"
FILES = REPOSITORY / "crates/formats/tests/fixtures"
# The binary that Cargo built, so that the package is not compared with itself.
GISTR = str(Path(os.environ.get("CARGO_TARGET_DIR", REPOSITORY / "target"), "debug/gistr").absolute())

HARBOUR = SAMPLE.read_text()
MIXED = (
    "\ufeffLe café ouvre à midi. 🐊 鳄鱼在沼泽里晒太阳。\r\nThe ferry\r\nleaves at noon. Ωραία μέρα! Dogs travel free."
)
HOSTILE = "The dam <img src=x onerror=\"document.title='run'\"> held.\n\nRoads </script><script>alert(1)</script> shut."


def story(seed, sentences=12):
    """Sentences that mostly differ, and the same for the same seed."""
    rng = random.Random(seed)
    who = ["The council", "The harbour master", "A diver", "The ferry crew", "An engineer", "The school", "A farmer"]
    did = ["repaired", "inspected", "painted", "closed", "measured", "opened", "photographed", "sold"]
    what = ["the north wall", "a fuel pontoon", "the waiting room", "two dinghies", "the old quarry", "the café"]
    when = ["after the storm", "in January", "before noon", "last winter", "on Monday"]
    parts = (" ".join(map(rng.choice, (who, did, what, when))) for _ in range(sentences))
    return " ".join(f"{part} for {rng.randrange(2, 900)} euros." for part in parts)


def command(*arguments, text=None, check=True, cwd=None):
    done = subprocess.run([GISTR, *map(str, arguments)], input=(text or "").encode(), capture_output=True, cwd=cwd)
    assert not check or done.returncode == 0, done.stderr
    return done.stdout.decode()


def flags(options):
    for name, value in options.items():
        flag = "--from" if name == "input_format" else f"--{name.replace('_', '-')}"
        for one in value if isinstance(value, list) else [value]:
            yield flag if one is True else f"{flag}={one}"


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Server(NamedTuple):
    process: subprocess.Popen
    port: int

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def request(self, method, path, body=None, headers=None):
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, path, body, headers or {})
            return reply_of(connection)

    def post(self, path, body, headers=None):
        return self.request("POST", path, json.dumps(body), {"Content-Type": "application/json", **(headers or {})})

    def upload(self, path, files, fields=()):
        parts = [(f'name="{key}"', str(value).encode()) for key, value in fields]
        parts += [(f'name="file"; filename="{name}"', content) for name, content in files.items()]
        body = b"".join(
            f"--edge0\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode() + content + b"\r\n"
            for head, content in parts
        )
        return self.request(
            "POST", path, body + b"--edge0--\r\n", {"Content-Type": "multipart/form-data; boundary=edge0"}
        )


def reply_of(connection):
    response = connection.getresponse()
    return Reply(response.status, response.headers, response.read().decode())


@contextlib.contextmanager
def serving(*arguments, program=GISTR, **keywords):
    line = [program, "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, **keywords) as process:
        try:
            first_line = process.stderr.readline()
            assert "listening on http://127.0.0.1:" in first_line, first_line
            yield Server(process, int(first_line.rsplit(":", 1)[1]))
        finally:
            process.kill()


def with_mcp(arguments, talk, **keywords):
    """Runs the coroutine `talk` with the official client's session."""

    async def run():
        server = mcp.StdioServerParameters(**{"command": GISTR, "args": [*map(str, arguments)], **keywords})
        async with stdio_client(server, errlog=subprocess.DEVNULL) as streams, mcp.ClientSession(*streams) as session:
            await session.initialize()
            return await talk(session)

    return asyncio.run(run())


def call_tools(arguments, calls):
    async def talk(session):
        return [await session.call_tool(name, keys) for name, keys in calls]

    return with_mcp(["mcp", *arguments], talk)


def in_javascript(project, calls):
    """The npm package's result for each call, which is a function's name and its arguments. A `path` is read."""
    code = """import * as gistr from "gistr"; import { readFileSync as read } from "node:fs";
    const calls = JSON.parse(read(0), (_, one) => one?.path ? { name: one.name, bytes: read(one.path) } : one);
    console.log(JSON.stringify(calls.map(([name, ...given]) => gistr[name](...given))));"""
    line = ["node", "--input-type=module", "--eval", code]
    return json.loads(subprocess.check_output(line, cwd=project, input=json.dumps(calls).encode()))
