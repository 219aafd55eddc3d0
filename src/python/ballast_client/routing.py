"""Collects a sample of routing, the experts that each token chose, from a running vLLM or SGLang.

Start the engine with --enable-return-routed-experts. The sample holds no text.
"""

import argparse
import ast
import base64
import json
import os
import sys
from array import array
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import urllib3

from ballast_client.client import BallastError, Client, job_path

_NPY = b"\x93NUMPY"
_TYPECODES = {"|u1": "B", "<u2": "H", "<i2": "h", "<i4": "i", "<i8": "q"}
_MOST_PICKS = 32


class RoutingError(Exception):
    """No sample could be collected."""


@dataclass(frozen=True)
class Sample:
    """Each token is its expert ids, `[layer][pick]`, as 16-bit integers."""

    layers: int
    picks: int
    tokens: list[bytes]

    def npy(self) -> bytes:
        shape = (len(self.tokens), self.layers, self.picks)
        header = repr({"descr": "<i2", "fortran_order": False, "shape": shape}).ljust(117).encode() + b"\n"
        return b"".join([_NPY, b"\x01\x00", len(header).to_bytes(2, "little"), header, *self.tokens])


class Engine:
    """The OpenAI-style routes that both engines serve. ENGINE_API_KEY holds the key, if it needs one."""

    def __init__(self, url: str, *, at_once: int = 16, timeout: float = 600.0) -> None:
        self.url = (url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/v1")
        self.at_once = at_once
        self._headers = {"Content-Type": "application/json"}
        if key := os.environ.get("ENGINE_API_KEY"):
            self._headers["Authorization"] = f"Bearer {key}"
        self._pool = urllib3.PoolManager(
            maxsize=at_once, retries=False, timeout=urllib3.Timeout(connect=5, read=timeout)
        )

    def call(self, path: str, body: object = None) -> Any:
        url = f"{self.url}/v1{path}"
        data = None if body is None else json.dumps(body).encode()
        try:
            reply = self._pool.request("POST" if data else "GET", url, body=data, headers=self._headers)
            if reply.status != 200:
                raise RoutingError(f"{url} answered {reply.status}: {reply.data[:300].decode(errors='replace')}")
            return json.loads(reply.data)
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            raise RoutingError(f"cannot call {url}: {error}") from error


def collect(
    engine: Engine, requests: Sequence[dict[str, Any]], *, decode: bool = True, tokens: int = 32_000, length: int = 256
) -> Sample:
    """Sends request bodies until there are so many tokens, each reply being at most `length` long.

    A decode step mixes requests, so the generated tokens are interleaved. For prefill, prompts follow one another.
    """
    model = engine.call("/models")["data"][0]["id"]
    fixed = {"return_routed_experts": True, "stream": False, "n": 1, "max_tokens": length if decode else 1}

    def ask(request: dict[str, Any]) -> Sample:
        body = {"model": model, **request, **fixed}
        body.pop("max_completion_tokens", None)
        body.pop("stream_options", None)
        return _read_reply(engine.call("/chat/completions" if "messages" in body else "/completions", body), decode)

    parts: list[Sample] = []
    with ThreadPoolExecutor(engine.at_once) as pool:
        for first in range(0, len(requests), engine.at_once):
            parts += [part for part in pool.map(ask, requests[first : first + engine.at_once]) if part.tokens]
            have = sum(len(part.tokens) for part in parts)
            print(f"ballast-routing: {min(have, tokens)} of {tokens} tokens", file=sys.stderr)
            if have >= tokens:
                break
    if not parts:
        raise RoutingError("the replies hold no tokens; give prompts that have longer answers, or --phase prefill")
    if len({(part.layers, part.picks) for part in parts}) > 1:
        raise RoutingError("the replies differ in their layers or picks; sample one model at a time")
    runs = [part.tokens for part in parts]
    ordered = [token for run in (zip_longest(*runs) if decode else runs) for token in run if token]
    return Sample(parts[0].layers, parts[0].picks, ordered[:tokens])


def _read_reply(reply: dict[str, Any], decode: bool) -> Sample:
    encoded = reply["choices"][0].get("routed_experts") or (reply.get("sglext") or {}).get("routed_experts")
    if not encoded:
        raise RoutingError("the reply has no routed_experts; start the engine with --enable-return-routed-experts")
    content, usage = base64.b64decode(encoded), reply["usage"]
    # The last token is sampled, but never goes through the model.
    generated = max(usage["completion_tokens"] - 1, 0)
    if content.startswith(_NPY):
        start = 10 + int.from_bytes(content[8:10], "little")
        header = ast.literal_eval(content[10:start].decode())
        ids = array(_TYPECODES[header["descr"]], content[start:])
        count, layers, picks = header["shape"]
    else:
        ids, count = array("i", content), usage["prompt_tokens"] + generated
        layers, picks = _bare_shape(ids, count)
    packed, size = array("h", ids).tobytes(), 2 * layers * picks
    wanted = range(max(count - generated, 0), count) if decode else range(count - generated)
    return Sample(layers, picks, [packed[token * size : (token + 1) * size] for token in wanted])


def _bare_shape(ids: Sequence[int], tokens: int) -> tuple[int, int]:
    """SGLang sends no shape. A token never picks an expert twice in a layer, while a longer run soon does."""
    width, left = divmod(len(ids), tokens)
    if left:
        raise RoutingError(f"a reply's {len(ids)} expert ids do not divide among its {tokens} tokens")

    def fits(picks: int) -> bool:
        rows = (set(ids[at : at + picks]) for at in range(0, len(ids), picks))
        return width % picks == 0 and all(len(row) == picks or row in ({0}, {-1}) for row in rows)

    picks = next(picks for picks in range(_MOST_PICKS, 0, -1) if fits(picks))
    return width // picks, picks


def _requests(path: Path) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
        if line.lstrip().startswith("{"):
            try:
                request = json.loads(line)
            except ValueError as error:
                raise RoutingError(f"{path}, line {number}, starts as JSON but is not: {error}") from error
            # OpenAI's batch files put the request under "body".
            request = request.get("body", request)
            if "messages" not in request and "prompt" not in request:
                raise RoutingError(f"{path}, line {number}, has neither messages nor prompt")
            yield request
        elif line.strip():
            yield {"messages": [{"role": "user", "content": line}]}


def _positive(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 up")
    return int(text)


def _options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ballast-routing", description=__doc__)
    parser.add_argument("engine", help="the engine's address, such as http://localhost:8000")
    parser.add_argument("prompts", type=Path, help="a prompt, or a request's JSON body, on each line")
    parser.add_argument("-o", "--output", type=Path, help="write the sample here, as .npy")
    parser.add_argument("--job", help="send the sample to this job, at BALLAST_URL")
    parser.add_argument("--batch", type=_positive, help="with --job: the tokens of one step, over all ranks")
    parser.add_argument("--phase", choices=["decode", "prefill"], default="decode", help="whose tokens (decode)")
    parser.add_argument("--tokens", type=_positive, default=32_000, help="the size of the sample (32000)")
    parser.add_argument("--length", type=_positive, default=256, help="the most tokens of a reply (256)")
    parser.add_argument("--at-once", type=_positive, default=16, help="the requests in flight (16)")
    options = parser.parse_args(arguments)
    if not options.output and not options.job:
        parser.error("give -o FILE, --job JOB or both")
    if bool(options.job) != bool(options.batch):
        parser.error("--job and --batch go together")
    if options.output and not options.output.parent.is_dir():
        parser.error(f"cannot write {options.output}: its folder does not exist")
    return options


def main(arguments: Sequence[str] | None = None) -> int:
    options = _options(arguments)
    try:
        requests = list(_requests(options.prompts))
        if not requests:
            raise RoutingError(f"{options.prompts} has no prompts")
        client = Client(patience=10) if options.job else None
        if client:
            # A wrong job should fail before the engine has done the work.
            client.call("GET", job_path(options.job, "experts"))
        engine = Engine(options.engine, at_once=options.at_once)
        sample = collect(
            engine, requests, decode=options.phase == "decode", tokens=options.tokens, length=options.length
        )
        if options.output:
            options.output.write_bytes(sample.npy())
        if client:
            path = job_path(options.job, "experts", "routing")
            client.send(
                "POST", path, sample.npy(), media_type="application/octet-stream", query={"batch": options.batch}
            )
    except (RoutingError, BallastError, OSError, UnicodeError) as error:
        print(f"ballast-routing: {error}", file=sys.stderr)
        return 1
    print(f"{len(sample.tokens)} tokens of {sample.layers} layers with {sample.picks} picks")
    return 0


if __name__ == "__main__":
    sys.exit(main())
