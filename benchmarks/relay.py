"""Let a model that has no API play roughtape, or judge for it, by reading and writing text.

    relay.py start DIR run SUITE --agent openai:relay --jobs 150 --out runs
    relay.py start DIR report runs --judge openai:relay --jobs 150 --out runs
    relay.py show DIR
    relay.py answer DIR < replies.txt

`start` serves OpenAI's Chat Completions on loopback, and runs that roughtape command against it in
the background. Each request becomes a file in DIR, and waits for a reply's file. `show` prints the
waiting requests, and prints no long text twice. `answer` takes replies, and shows the next batch:

    @@ 12
    CALL get_market_data {"symbol": "AAPL"}
    @@ 13 14
    A reply in words, here to two requests.

The command's own output goes to DIR/log, and is not shown, so that the player stays blind.
Requests that are the same to the byte are one request, so `--repeats` shows no variation.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PATIENCE_SECONDS = 7200
# A shorter text costs less to print again than to look up.
_LONG_CHARS = 300
_POLL_SECONDS = 0.2


def write_whole(path: Path, data: object) -> None:
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(data), encoding="utf-8")
    draft.replace(path)


def read(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def requests_in(folder: Path) -> dict[int, Path]:
    return dict(sorted((int(p.name.split(".")[0]), p) for p in folder.glob("*.request.json")))


def reply_path(folder: Path, number: int) -> Path:
    return folder / f"{number}.reply.json"


def waiting(folder: Path) -> list[int]:
    return [n for n in requests_in(folder) if not reply_path(folder, n).exists()]


class Relay(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self._folder, self._lock = folder, threading.Lock()
        self._numbers = {json.dumps(read(path)): n for n, path in requests_in(folder).items()}

    def reply_to(self, request: Json) -> Json:
        with self._lock:
            number = self._numbers.setdefault(json.dumps(request), len(self._numbers) + 1)
            write_whole(self._folder / f"{number}.request.json", request)
        while not reply_path(self._folder, number).exists():
            time.sleep(_POLL_SECONDS)
        message = read(reply_path(self._folder, number))
        reason = "tool_calls" if message.get("tool_calls") else "stop"
        return {"choices": [{"index": 0, "message": message, "finish_reason": reason}]}


class _Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(self.server.reply_to(request)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def serve(folder: Path, command: list[str]) -> None:
    """Run the command against the relay, and leave its exit status in `status`."""
    from roughtape._frontends.cli.main import main as roughtape
    from roughtape._runner.sweep.worker import Worker

    # Runs here mostly wait, and a process for each of 150 would take minutes to start.
    Worker.run = lambda self, task: task(retry=False)
    status = "crashed"
    with Relay(folder) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{relay.server_port}/v1"
        os.environ.update(OPENAI_BASE_URL=url, OPENAI_API_KEY="")
        try:
            status = roughtape([*command, "--timeout", str(PATIENCE_SECONDS)])
        finally:
            write_whole(folder / "status", status)


def start(folder: Path, command: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "status").unlink(missing_ok=True)
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, __file__, "serve", folder, *command],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    print(f"Started. To give up: kill -- -{server.pid}")


class Printer:
    """Remembers, from one command to the next, what the reader has been shown."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "shown.json"
        self.seen: dict[str, str] = read(self._path) if self._path.exists() else {}

    def save(self) -> None:
        write_whole(self._path, self.seen)

    def request(self, number: int, request: Json) -> str:
        """What is new in it, after the latest request that it goes on from."""
        messages = request["messages"]
        fixed = [request.get("tools"), request.get("response_format")]
        known = (n for n in range(len(messages), 0, -1) if _key(fixed, messages[:n]) in self.seen)
        old = next(known, 0)
        lines = [f"=== REQUEST {number}"]
        if old:
            lines[0] += f", going on from {self.seen[_key(fixed, messages[:old])]}"
            asked = [m["content"] for m in messages[:old] if m["role"] == "user"]
            lines.append(f"(as before: ...{str(asked[-1]).splitlines()[-1][-_LONG_CHARS:]})")
        else:
            lines += [self._text(json.dumps(part, separators=",:")) for part in fixed if part]
        for message in messages[old:]:
            lines += self._message(message)
        self.seen[_key(fixed, messages)] = f"request {number}"
        return "\n".join(lines)

    def _message(self, message: Json) -> Iterator[str]:
        if content := message.get("content"):
            text = content if isinstance(content, str) else "\n".join(p["text"] for p in content)
            yield f"{message['role']}: {self._text(text)}"
        for call in message.get("tool_calls") or ():
            yield f"you called: {call['function']['name']} {call['function']['arguments']}"

    def _text(self, text: str) -> str:
        """A long text, or a long line of one, gets a name when it is first printed."""
        if len(text) < _LONG_CHARS:
            return text
        if name := self.seen.get(_key(text)):
            return f"[same as {name}]"
        self.seen[_key(text)] = name = f"T{len(self.seen)}"
        return f"[{name}] " + (
            "\n".join(map(self._text, text.split("\n"))) if "\n" in text else text
        )


def _key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def show(folder: Path, max_chars: int, quiet_seconds: float) -> None:
    """Once no new request has come for a while, print as many waiting ones as fit."""
    numbers, since = waiting(folder), time.monotonic()
    while not (folder / "status").exists():
        if time.monotonic() - since > (quiet_seconds if numbers else 120):
            break
        time.sleep(_POLL_SECONDS)
        if numbers != (numbers := waiting(folder)):
            since = time.monotonic()
    else:
        status = read(folder / "status")
        print(f"FINISHED, with status {status}." + (f" See {folder / 'log'}." if status else ""))
        return
    printer, paths, printed = Printer(folder), requests_in(folder), 0
    earlier = [number for number in numbers if f"request {number}" in printer.seen.values()]
    new = [number for number in numbers if number not in earlier]
    while new:
        text = printer.request(new[0], read(paths[new[0]]))
        if printed and printed + len(text) > max_chars:
            break
        printer.save()
        print(text)
        printed += len(text)
        del new[0]
    print(f"--- {len(numbers)} waiting; {len(new)} not yet printed: `show` prints more.")
    if earlier:
        print("Printed before, and still waiting:", *earlier)


def answer(folder: Path, text: str) -> None:
    """All the replies are taken, or none is."""
    replies, open_numbers = {}, waiting(folder)
    before, *parts = re.split(r"^@@ *(.*)\n?", text, flags=re.MULTILINE)
    if before.strip() or not parts:
        sys.exit('Nothing was sent: each reply starts with a line such as "@@ 12".')
    for head, body in zip(parts[::2], parts[1::2], strict=True):
        for word in head.replace(",", " ").split() or ["?"]:
            if not word.isdigit() or int(word) not in open_numbers or int(word) in replies:
                sys.exit(f"Nothing was sent: request {word} is not waiting, or has two replies.")
            replies[int(word)] = _message(body)
    for number, message in replies.items():
        write_whole(reply_path(folder, number), message)


def _message(body: str) -> Json:
    call = re.compile(r"^CALL +(\S+) *(.*)$", re.MULTILINE)
    calls = [
        {"id": f"call_{n}", "type": "function", "function": {"name": name, "arguments": a or "{}"}}
        for n, (name, a) in enumerate(call.findall(body))
    ]
    message = {"role": "assistant", "content": call.sub("", body).strip()}
    return message | ({"tool_calls": calls} if calls else {})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--max-chars", type=int, default=27_000, help="of one batch")
    parser.add_argument("--quiet-seconds", type=float, default=4, help="that end a batch")
    parser.add_argument("action", choices=("start", "show", "answer", "serve"))
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="for start: roughtape's words")
    args = parser.parse_args()
    if args.action in ("start", "serve"):
        (start if args.action == "start" else serve)(args.folder, args.command)
        return
    if not (args.folder / "log").exists():
        sys.exit(f"{args.folder}: nothing was started here.")
    if args.action == "answer":
        answer(args.folder, sys.stdin.read())
    show(args.folder, args.max_chars, args.quiet_seconds)


if __name__ == "__main__":
    main()
