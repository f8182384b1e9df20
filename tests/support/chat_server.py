"""A chat-completions server on loopback, for the faults that a real one will not produce on demand."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

GOOD = '{"policy": {"C": 0.25, "D": 0.75}, "prediction": {"C": 0.8, "D": 0.2}}'


def completion(content=GOOD, finish_reason="stop", refusal=None, top=None, tokens=100, **fields):
    choice = {"index": 0, "finish_reason": finish_reason}
    choice["message"] = {"role": "assistant", "content": content, "refusal": refusal} | fields
    if top is not None:
        tops = [{"token": token, "logprob": logprob} for token, logprob in top.items()]
        choice["logprobs"] = {"content": [{"token": content, "logprob": 0, "top_logprobs": tops}]}
    return {"body": {"choices": [choice], "usage": {"prompt_tokens": tokens, "completion_tokens": 10}}}


def stated(chances):
    """A reply whose policy and prediction are both `chances`."""
    return json.dumps({"policy": chances, "prediction": chances})


def with_usage(answer, **usage):
    return answer | {"body": answer["body"] | {"usage": usage}}


def error(status, message="no", headers=(), **fields):
    return {"status": status, "headers": dict(headers), "body": {"error": {"message": message, **fields}}}


class ChatServer(ThreadingHTTPServer):
    """Gives the answers in `script`, then `usual`. Keeps each request, and the most that it had at once."""

    request_queue_size = 128

    def __init__(self, handler=None):
        super().__init__(("127.0.0.1", 0), handler or ChatHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.usual, self.requests, self.times = [], completion(), [], []
        self.lock, self.busy, self.busiest, self.sent = threading.Lock(), 0, 0, 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def spec(self, options=""):
        return f"openai:any,base_url={self.url},label=model" + (f",{options}" if options else "")


class ChatHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.complete(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def complete(self, request):
        server = self.server
        with server.lock:
            server.requests.append(request | {"key": self.headers["Authorization"]})
            server.times.append(time.monotonic())
            answer = server.script.pop(0) if server.script else server.usual
            server.busy += 1
            server.busiest = max(server.busiest, server.busy)
        answer = answer(request) if callable(answer) else answer
        time.sleep(answer.get("delay", 0))
        with server.lock:
            server.busy -= 1
        if "chunks" in answer:  # a body without end, or without measure
            with suppress(ConnectionError):
                self.send_response(200)
                self.end_headers()
                for chunk in answer["chunks"]:
                    self.wfile.write(chunk)
                    server.sent += len(chunk)
                    time.sleep(answer.get("pause", 0))
        if "body" not in answer:
            return  # the connection drops
        self.send(answer)

    def send(self, answer):
        is_html = isinstance(answer["body"], str)
        content = (answer["body"] if is_html else json.dumps(answer["body"])).encode()
        headers = {
            "Content-Type": "text/html" if is_html else "application/json",
            "Content-Length": len(content),
        }
        with suppress(ConnectionError):
            self.send_response(answer.get("status", 200))
            for name, value in (headers | answer.get("headers", {})).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
