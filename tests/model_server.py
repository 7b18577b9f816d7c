"""An OpenAI-compatible endpoint on loopback, whose behaviour a test supplies."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, finish_reason="stop", prompt_tokens=0, completion_tokens=1):
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "message": message, "text": text, "finish_reason": finish_reason}
    usage = {
        "prompt_tokens": prompt_tokens,
        "completion_tokens": completion_tokens,
        "total_tokens": 1,
    }
    body = {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "usage": usage}
    return 200, body | {"choices": [choice]}, {}


def asked_text(request):
    content = request.get("prompt") or request["messages"][-1]["content"]
    return content if isinstance(content, str) else content[-1]["text"]


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.pages = {}  # What a GET gives, by path.
        # Gives a status, a body and headers. This one echoes the last third of the prompt.
        self.respond = lambda request: completion((text := asked_text(request))[-len(text) // 3 :])
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        """A client that gave up has closed its connection."""


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request |= {"path": self.path, "authorization": self.headers["Authorization"]}
        self.server.headers_sent = dict(self.headers)
        self.server.requests.append(request)
        self.answer(*self.server.respond(request))

    def do_GET(self):
        page = self.server.pages.get(self.path)
        self.answer(404 if page is None else 200, page, {})

    def answer(self, status, body, headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        headers = headers | {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)
