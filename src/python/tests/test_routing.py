"""ballast-routing against a mock, which encodes its replies as vLLM 0.35 and SGLang 1.0 do."""

import base64
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from ballast_client.routing import main

LAYERS, PICKS, EXPERTS, PROMPT = 4, 3, 16, 5


def chosen(seed, tokens):
    """The first layer is dense."""
    ids = np.random.default_rng(seed).random((tokens, LAYERS, EXPERTS)).argsort()[..., :PICKS]
    ids[:, 0] = 0
    return ids


def reply(kind, request):
    seed = int(request["messages"][0]["content"] if "messages" in request else request["prompt"])
    ids = chosen(seed, PROMPT + request["max_tokens"] - 1)
    answer = {"choices": [{}], "usage": {"prompt_tokens": PROMPT, "completion_tokens": request["max_tokens"]}}
    if kind == "vllm":
        np.save(saved := io.BytesIO(), ids.astype(np.uint8))
        answer["choices"][0]["routed_experts"] = base64.b64encode(saved.getvalue()).decode()
    elif kind == "sglang" and request.get("return_routed_experts"):
        answer["sglext"] = {"routed_experts": base64.b64encode(ids.astype(np.int32).tobytes()).decode()}
    return answer


@pytest.fixture
def engine(request):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer({"data": [{"id": "model"}]})

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            assert self.path == ("/v1/chat/completions" if "messages" in body else "/v1/completions")
            self.answer(reply(request.param, body))

        def answer(self, body):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{mock.server_port}"
        mock.shutdown()


@pytest.fixture
def prompts(tmp_path):
    path = tmp_path / "prompts"
    path.write_bytes(b'\xef\xbb\xbf0\r\n\r\n{"prompt": "1"}\r\n{"body": {"messages": [{"content": "2"}]}}\r\n')
    return str(path)


@pytest.mark.parametrize("engine", ["vllm", "sglang"], indirect=True)
def test_decode_interleaves_generated_tokens_and_prefill_keeps_prompts_whole(engine, prompts, tmp_path):
    sample = tmp_path / "sample.npy"
    assert main([engine, prompts, "-o", str(sample), "--length", "9", "--tokens", "20"]) == 0
    by_position = np.stack([chosen(seed, PROMPT + 8)[PROMPT:] for seed in range(3)], axis=1)
    assert np.array_equal(np.load(sample), by_position.reshape(-1, LAYERS, PICKS)[:20])

    assert main([engine, prompts, "-o", str(sample), "--phase", "prefill"]) == 0
    assert np.array_equal(np.load(sample), np.concatenate([chosen(seed, PROMPT) for seed in range(3)]))


@pytest.mark.parametrize("engine", ["without the flag"], indirect=True)
def test_an_engine_that_returns_no_routing_is_named_as_the_cause(engine, prompts, tmp_path, capsys):
    assert main([engine, prompts, "-o", str(tmp_path / "sample.npy")]) == 1
    assert "--enable-return-routed-experts" in capsys.readouterr().err
    assert not (tmp_path / "sample.npy").exists()


@pytest.mark.parametrize("kind", ["vllm", "sglang"])
def test_saved_replies_give_the_plan_that_their_array_gives(client, kind):
    def plan(file):
        query = {"routing": "true", "experts": EXPERTS, "batch": 20, "ranks": 4, "slots": 20, "nodes": 2}
        return json.loads(client.send("POST", "/plans", file, query=query))

    asked = [{"prompt": seed, "max_tokens": 36, "return_routed_experts": True} for seed in range(2)]
    np.savez_compressed(saved := io.BytesIO(), routed_experts=np.concatenate([chosen(0, 40), chosen(1, 40)]))
    planned = plan("\n".join(json.dumps(reply(kind, request)) for request in asked).encode())
    assert planned == plan(saved.getvalue())
    assert planned["denseLayers"] == [0]


@pytest.mark.parametrize("engine", ["sglang"], indirect=True)
def test_a_sample_goes_to_a_job(engine, prompts, server, client, job, monkeypatch, capsys):
    monkeypatch.setenv("BALLAST_URL", server.url)
    arguments = [engine, prompts, "--job", job, "--batch", "8", "--length", "9"]
    assert main(arguments) == 1
    assert "404" in capsys.readouterr().err

    shape = {"layers": LAYERS, "denseLayers": [0], "experts": EXPERTS, "ranks": 4, "slots": 20, "trigger": "MANUAL"}
    client.call("PUT", f"/jobs/{job}/experts", shape)
    assert main(arguments) == 0
    assert client.call("GET", f"/jobs/{job}/experts/routing")["tokens"] == 24
