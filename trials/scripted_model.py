#!/usr/bin/env python3
"""A scripted model on loopback. It thinks nothing.

    scripted_model.py STEPS.json [--port PORT] [--log REQUESTS.jsonl]

It prints its base URL and serves until it is stopped. It speaks OpenAI's chat completions and, for
the hosts that need them, streams of Anthropic's Messages and OpenAI's Responses. STEPS.json is a
list of replies:

    [{"calls": [{"name": "read_file", "arguments": {"path": "a.py"}}]}, {"text": "Done."}]

A request gets the step numbered by the replies that it already holds, so every conversation starts
at the first step. Past the end, the last step is repeated. A step may have "delay", in seconds,
or be an HTTP "error". One with "until" becomes a plain "Done." once the request holds that text.
A call may have a "namespace", for Responses. The file is read for each request, so a trial can swap it.
"""

import argparse
import json
import time
import uuid
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import groupby
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# What a host is told that each request used: a median context, nearly all of it from the cache.
FRESH, CACHED, WRITTEN, OUTPUT = 3, 94_000, 300, 150


def replies_in(request: Json) -> int:
    if "messages" in request:
        return sum(message["role"] == "assistant" for message in request["messages"])
    # Responses splits one reply into several items.
    is_reply = (
        item.get("role") == "assistant" or item.get("type") == "function_call"
        for item in request["input"]
    )
    return sum(kind for kind, _ in groupby(is_reply))


def unique(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"


def messages_events(step: Json, model: str) -> Iterator[Json]:
    usage = {
        "input_tokens": FRESH,
        "cache_read_input_tokens": CACHED,
        "cache_creation_input_tokens": WRITTEN,
        "output_tokens": OUTPUT,
    }
    head = {"id": unique("msg"), "type": "message", "role": "assistant"}
    message = head | {"model": model, "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    blocks = [
        (
            {"type": "tool_use", "id": unique("toolu"), "name": call["name"]},
            {"type": "input_json_delta", "partial_json": json.dumps(call["arguments"])},
        )
        for call in step.get("calls", [])
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": step["text"]})]
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    end = {"stop_reason": "tool_use" if "calls" in step else "end_turn"}
    yield {"type": "message_delta", "delta": end, "usage": usage}
    yield {"type": "message_stop"}


def responses_events(step: Json) -> Iterator[Json]:
    response = {"id": unique("resp")}
    yield {"type": "response.created", "response": response}
    text = {"type": "output_text", "text": step.get("text")}
    items = [
        call
        | {
            "type": "function_call",
            "call_id": unique("call"),
            "arguments": json.dumps(call["arguments"]),
        }
        for call in step.get("calls", [])
    ] or [{"type": "message", "role": "assistant", "content": [text]}]
    for item in items:
        yield {"type": "response.output_item.done", "item": item}
    usage = {
        "input_tokens": FRESH + CACHED + WRITTEN,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT,
        "total_tokens": FRESH + CACHED + WRITTEN + OUTPUT,
    }
    yield {"type": "response.completed", "response": response | {"usage": usage}}


def message_for(step: Json, turn: int) -> Json:
    message: Json = {"role": "assistant", "content": step.get("text", "")}
    if "calls" in step:
        message["tool_calls"] = [
            {
                "index": index,
                "id": f"call_{turn}_{index}",
                "type": "function",
                "function": {
                    "name": call["name"],
                    "arguments": json.dumps(call["arguments"]),
                },
            }
            for index, call in enumerate(step["calls"])
        ]
    return message


def usage_for(request: Json, message: Json) -> Json:
    """Counts 0.3 token a character, as there is no tokenizer here."""
    prompt, completion = (
        len(json.dumps(part)) * 3 // 10 for part in (request, message)
    )
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
    }


class Server(ThreadingHTTPServer):
    steps: Path
    log: Path | None

    def __init__(self, address: tuple[str, int], handler: type["Handler"]) -> None:
        super().__init__(address, handler)
        # When each request was answered, and the request.
        self.answered: list[tuple[float, Json]] = []

    def steps_for(self, request: Json) -> list[Json]:
        """A subclass can give each conversation a script of its own."""
        steps: list[Json] = json.loads(self.steps.read_text(encoding="utf-8"))
        return steps


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Server

    def do_GET(self) -> None:
        models = [
            {"id": name, "object": "model"}
            for name in ("deepseek-flash", "deepseek-v4-pro")
        ]
        if self.path.split("?")[0].endswith("/models"):
            self.reply(
                "application/json", json.dumps({"object": "list", "data": models})
            )
        else:
            self.send_error(404)

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.server.log:
            with self.server.log.open("a", encoding="utf-8") as log:
                log.write(json.dumps(request) + "\n")
        steps = self.server.steps_for(request)
        turn = replies_in(request)
        step = steps[min(turn, len(steps) - 1)]
        if "until" in step and step["until"] in json.dumps(request):
            step = {"text": "Done."}
        time.sleep(step.get("delay", 0))

        path = self.path.split("?")[0]
        self.server.answered.append((time.time(), request))
        if "error" in step:
            self.send_error(step["error"])
        elif path.endswith("/messages"):
            self.stream(messages_events(step, request["model"]))
        elif path.endswith("/responses"):
            self.stream(responses_events(step))
        else:
            self.chat(request, step, turn)

    def stream(self, events: Iterator[Json]) -> None:
        lines = (f"event: {it['type']}\ndata: {json.dumps(it)}\n\n" for it in events)
        self.reply("text/event-stream", "".join(lines))

    def chat(self, request: Json, step: Json, turn: int) -> None:
        message = message_for(step, turn)
        head = {
            "id": f"scripted-{turn}",
            "created": int(time.time()),
            "model": request["model"],
        }
        usage = usage_for(request, message)
        end = {"index": 0, "finish_reason": "tool_calls" if "calls" in step else "stop"}
        if not request.get("stream"):
            whole = {
                "object": "chat.completion",
                "choices": [end | {"message": message}],
            }
            self.reply("application/json", json.dumps(head | whole | {"usage": usage}))
            return
        head["object"] = "chat.completion.chunk"
        chunks = [
            head | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            head | {"choices": [end | {"delta": {}}], "usage": usage},
        ]
        events = [*map(json.dumps, chunks), "[DONE]"]
        self.reply(
            "text/event-stream", "".join(f"data: {event}\n\n" for event in events)
        )

    def reply(self, content_type: str, text: str) -> None:
        body = text.encode()
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("steps", type=Path)
    parser.add_argument("--port", type=int, default=0, help="default: any free one")
    parser.add_argument("--log", type=Path, help="append each request here, one a line")
    arguments = parser.parse_args()
    with Server(("127.0.0.1", arguments.port), Handler) as server:
        server.steps, server.log = arguments.steps, arguments.log
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
