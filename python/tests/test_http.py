import contextlib
import gzip
import json
import os
import signal
import socket
import subprocess
import time
from urllib.parse import urlencode

import jsonschema
import openapi_spec_validator
import pytest

from support import FILES, GISTR, HARBOUR, HOSTILE, MODELS, SAMPLE, command, reply_of, serving, story

ROW = {"document": HARBOUR, "sentences": 1, "query": "dogs"}
ANSWER = "Dogs still travel free."
SECTION = "Skerry harbour reopens after storm repairs > What changes for passengers"


def wait_for(server, in_flight):
    for _ in range(1200):
        if f"\ngistr_requests_in_hand {in_flight}\n" in server.request("GET", "/metrics").text:
            return
        time.sleep(0.05)
    pytest.fail(f"the server never had {in_flight} requests in flight")


@contextlib.contextmanager
def half_sent(server):
    """A request whose body does not arrive until the test finishes it."""
    body = json.dumps(ROW).encode()

    def finish():
        connection.send(body[9:])
        return reply_of(connection)

    with contextlib.closing(server.connect()) as connection:
        connection.request("POST", "/v1/summarize", body[:9], {"Content-Length": str(len(body))})
        wait_for(server, 1)
        yield finish


def test_a_row_a_form_and_a_bare_file_are_all_taken(server):
    row = server.post("/v1/summarize", {"id": 10**30, **ROW})
    assert (row.status, row.json["id"], row.json["text"]) == (200, 10**30, ANSWER)
    assert server.upload("/v1/summarize", {}, [*ROW.items(), ("format", "text")]).text == f"{ANSWER}\n"
    unmatched = server.post("/v1/summarize", {"document": HARBOUR, "query": "kafka consumer lag", "format": "text"})
    assert unmatched.headers["Gistr-Warnings"] == "no_match"
    pdf = server.request("POST", "/v1/summarize?sentences=2&cite&name=r.pdf", (FILES / "report.pdf").read_bytes())
    assert pdf.json["text"] + "\n" == command("report.pdf", "-n", 2, "--cite", cwd=FILES).replace("report.pdf", "r.pdf")
    report = server.post("/v1/summarize", {"document": HOSTILE, "format": "html"})
    assert "&lt;img" in report.text and "<img" not in report.text


def test_what_common_clients_send_is_understood(server):
    def request(body, content_type, query=""):
        return server.request("POST", f"/v1/summarize{query}", body, {"Content-Type": content_type}).json

    form = urlencode({"document": HARBOUR, "question": "dogs", "sentences": 1, "words": "", "cite": True, "id": "1.10"})
    answer = request(form, "application/x-www-form-urlencoded")
    assert (answer["id"], answer["text"]) == ("1.10", f"{ANSWER} [1 § {SECTION}]")
    for content_type in ["text/plain;charset=UTF-8", "application/x-www-form-urlencoded", "application/ld+json"]:
        assert request(json.dumps(ROW), content_type)["text"] == ANSWER
    assert request('{"a": 1}', "application/x-www-form-urlencoded", "?name=a.json")["text"] == '{"a": 1}'
    assert request("Œuvre à 5 €.".encode("iso-8859-15"), "text/plain; charset=iso-8859-15")["text"] == "Œuvre à 5 €."


@pytest.mark.parametrize(
    ("path", "body", "status", "part"),
    [
        ("summarize", b"{nope", 400, "line 1 column 2"),
        ("summarize", b"[1]", 400, "not a JSON object"),
        ("summarize", b'{"document": "\xff"}', 400, "not a JSON object"),
        ("summarize", b'{"document": "a", "x": ' + b"[" * 9999, 400, "not a JSON object"),
        ("summarize", {}, 400, "document"),
        ("summarize", {"document": 5}, 400, "document"),
        ("summarize", {**ROW, "wrods": 5}, 400, "nearest is words"),
        ("summarize", {**ROW, "words": -1}, 400, "words: "),
        ("summarize", {**ROW, "words": 0}, 400, "`words` is 0"),
        ("summarize", {**ROW, "method": "best"}, 400, "best"),
        ("summarize", {**ROW, "keep": "("}, 400, "keep"),
        ("summarize", {**ROW, "format": "xml"}, 400, "format"),
        ("summarize", {**ROW, "gap": "x" * 2000}, 400, "gap"),
        ("summarize", {**ROW, "keep": ["Lorries", "Dogs"]}, 422, "raise the budget"),
        ("summarize", {**ROW, "input_format": "pdf"}, 422, "not a readable pdf"),
        ("summarize", {"document": story(0, 10_100), "method": "lexrank"}, 413, "lexrank"),
        ("split", {"document": "a", "words": 5}, 400, "words"),
        ("keywords", {"document": "a", "count": 0}, 400, "count"),
        ("rouge", {"candidate": "a"}, 400, "reference"),
        ("rouge", {"candidate": "a " * 200_000, "references": ["a"]}, 413, "limit"),
        ("nothing", {}, 404, "openapi.json"),
        ("methods", {}, 405, "Allow"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_bad_request_gets_its_cause(server, path, body, status, part):
    body = body if isinstance(body, bytes) else json.dumps(body)
    reply = server.request("POST", f"/v1/{path}", body, {"Content-Type": "application/json"})
    assert reply.status == status and part in reply.json["error"] and reply.json["kind"], reply.text


def test_a_request_reads_no_path_and_fetches_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as bait:
        address = f"http://127.0.0.1:{bait.getsockname()[1]}"
        with serving(
            env={**os.environ, "HF_ENDPOINT": address, "HF_HUB_OFFLINE": "0", "HF_HOME": str(tmp_path)}
        ) as server:
            for text in [str(SAMPLE), f"{address}/page"]:
                assert server.post("/v1/summarize", {"document": text}).json["text"] == text
                assert server.upload("/v1/summarize", {text: b"Only this."}).json["text"] == "Only this."
            for keys in [
                {"model": str(MODELS / "gpt2")},
                {"model": "some/model"},
                {"method": "rerank"},
                {"tokenizer": str(MODELS / "gpt2/tokenizer.json")},
                {"tokenizer": "some/model"},
                {"method": "tfidf", "idf": str(SAMPLE)},
                {"extract_model": "some/model"},
                {"endpoint": address},
                {"max_size": 1 << 40},
                {"output": str(tmp_path / "out")},
            ]:
                assert server.post("/v1/summarize", {**ROW, **keys}).status == 400, keys
            assert server.post("/v1/keywords", {"document": "a", "model": "some/model"}).status == 400
        bait.setblocking(False)
        with pytest.raises(BlockingIOError):
            bait.accept()
    assert not list(tmp_path.iterdir())


def test_what_is_named_at_start_up_can_be_used(server):
    def methods(server):
        return {method["name"] for method in server.request("GET", "/v1/methods").json["methods"]}

    tokenizer = MODELS / "bart/tokenizer.json"
    with serving("--model", MODELS / "gpt2", "--tokenizer", tokenizer) as server_with_models:
        assert methods(server_with_models) - methods(server) == {"lm"}
        reply = server_with_models.post(
            "/v1/summarize", {"document": HARBOUR, "method": "lm", "tokenizer": str(tokenizer), "tokens": 99}
        )
        expected = command("--from=text", "--model", MODELS / "gpt2", "--tokenizer", tokenizer, "-t", 99, text=HARBOUR)
        assert reply.json["text"] + "\n" == expected


def test_too_much_is_413_however_it_comes():
    with serving("--max-body", "10K", "--max-size", "100K") as server:
        assert server.post("/v1/summarize", ROW).status == 200
        for body in [b"a " * 2_000_000, iter([b"a " * 4000] * 4), gzip.compress(b"a " * 1_000_000)]:
            reply = server.request("POST", "/v1/summarize", body)
            assert reply.status == 413 and "limit" in reply.json["error"], reply.text
        assert server.upload("/v1/summarize", dict.fromkeys("abc", gzip.compress(b"a " * 20_000))).status == 413


def test_slow_work_is_504_and_is_stopped_and_a_slow_body_is_408():
    with serving("--timeout", 1, "--model", MODELS / "bert-masked") as server:
        assert server.post("/v1/summarize", {"documents": [story(0, 5000)] * 20, "method": "bi-lm"}).status == 504
        wait_for(server, 0)
        assert server.request("POST", "/v1/summarize", b"{", {"Content-Length": "99"}).status == 408


@contextlib.contextmanager
def endless_request(server):
    """Keeps a worker busy for minutes, with no model: each of many sources is ranked in quadratic time."""
    body = json.dumps({"documents": [story(0, 9000)] * 60, "method": "textrank", "each": True, "sentences": 1})
    with contextlib.closing(server.connect()) as connection:
        connection.request("POST", "/v1/summarize", body)
        wait_for(server, 1)
        yield connection


def test_a_full_queue_is_503_and_a_hang_up_frees_the_worker():
    with serving("--threads", 1, "--queue", 0, "--max-body", "64M", "--timeout", 3600) as server:
        with endless_request(server):
            while (busy := server.post("/v1/summarize", ROW)).status == 200:
                time.sleep(0.5)
            assert (busy.status, busy.headers["Retry-After"]) == (503, "1")
            assert server.request("GET", "/health").json["status"] == "ok"
        wait_for(server, 0)
        assert server.post("/v1/summarize", ROW).json["text"] == ANSWER


def test_a_slow_upload_takes_no_place_in_the_queue():
    with serving("--threads", 1, "--queue", 0) as server, half_sent(server) as finish:
        assert server.post("/v1/summarize", ROW).json["text"] == ANSWER == finish().json["text"]


def test_ctrl_c_cancels_long_work():
    with serving("--max-body", "64M", "--timeout", 3600) as server, endless_request(server) as connection:
        server.process.send_signal(signal.SIGINT)
        assert reply_of(connection).status == 503
        assert server.process.wait(60) == 0


def test_sigterm_finishes_the_requests_in_flight_and_takes_no_more():
    with serving() as server, half_sent(server) as finish:
        server.process.send_signal(signal.SIGTERM)
        with pytest.raises(ConnectionError):
            for _ in range(1200):
                server.request("GET", "/health")
                time.sleep(0.05)
        assert finish().json["text"] == ANSWER
        assert server.process.wait(60) == 0


def test_a_token_guards_all_but_health_and_the_page():
    with serving(env={**os.environ, "GISTR_TOKEN": "sesame"}) as server:
        for given, status in [("", 401), ("Bearer sesam", 401), ("Basic sesame", 401), ("bearer sesame", 200)]:
            assert server.post("/v1/summarize", ROW, {"Authorization": given}).status == status
        assert [server.request("GET", path).status for path in ["/metrics", "/health", "/"]] == [401, 200, 200]
        assert server.post("/page/view", ROW).headers["WWW-Authenticate"] == "Bearer"


def test_other_sites_are_refused(server):
    own = f"http://127.0.0.1:{server.port}"
    for headers, status in [
        ({"Host": "other.test"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": own}, 200),
    ]:
        assert (
            server.post("/v1/summarize", ROW, headers).status
            == server.request("GET", "/", None, headers).status
            == status
        )


def test_a_bad_start_says_why(server):
    for arguments, code, part in [(["--port", str(server.port)], 1, "--port"), (["--token", ""], 2, "token")]:
        done = subprocess.run([GISTR, "serve", *arguments], capture_output=True, text=True, timeout=60)
        assert done.returncode == code and part in done.stderr


def test_metrics_count_by_route_and_not_by_path():
    with serving() as server:
        for path in ["/v1/summarize", "/v1/summarize", "/made-up"]:
            server.post(path, ROW)
        metrics = server.request("GET", "/metrics").text
    assert 'gistr_requests_total{route="/v1/summarize",status="200"} 2\n' in metrics and "made-up" not in metrics
    assert 'gistr_request_duration_seconds_count{route="/v1/summarize"} 2\n' in metrics


def test_the_openapi_document_is_valid_and_true(server):
    document = server.request("GET", "/openapi.json").json
    openapi_spec_validator.validate(document)
    text, texts = {"document": HARBOUR}, {"candidate": "a b", "references": ["a c"]}
    for route, body in {"summarize": {**ROW, "tokens": 50}, "split": text, "keywords": text, "rouge": texts}.items():
        operation = document["paths"][f"/v1/{route}"]["post"]
        answer = server.post(f"/v1/{route}", body).json
        for value, part in [(body, operation["requestBody"]), (answer, operation["responses"]["200"])]:
            jsonschema.validate(
                value, {**part["content"]["application/json"]["schema"], "components": document["components"]}
            )
    assert all(server.request("GET", path).status == 200 for path, item in document["paths"].items() if "get" in item)
