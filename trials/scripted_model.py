#!/usr/bin/env python3
"""A scripted model behind an OpenAI-compatible API, on loopback. It thinks nothing.

    scripted_model.py STEPS.json [--port PORT] [--log REQUESTS.jsonl]

It prints its base URL and serves until it is stopped. STEPS.json is a list of replies:

    [{"calls": [{"name": "read_file", "arguments": {"path": "a.py"}}]}, {"text": "Done."}]

A request gets the step numbered by the assistant messages that it already holds, so every
conversation starts at the first step. Past the end, the last step is repeated. A step may have
"delay", in seconds. The file is read for each request, so a trial can swap it.
"""

import argparse
import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]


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
        steps = json.loads(self.server.steps.read_text(encoding="utf-8"))
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        step = steps[min(turn, len(steps) - 1)]
        time.sleep(step.get("delay", 0))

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
