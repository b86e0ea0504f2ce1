"""A webhook's receiver on loopback, which keeps every post."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer


@dataclass
class Post:
    path: str
    headers: dict
    body: bytes
    accepted: bool

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(HTTPServer):
    """Answers 500 to one post in every `fail_every`, and 200 to the rest."""

    def __init__(self, fail_every=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook/a-secret-path"
        self.fail_every = fail_every
        self.posts = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = int(self.headers["content-length"])
        body = self.rfile.read(length)
        # A sender that is killed midway leaves half a post.
        if len(body) < length:
            return
        posts, fail_every = self.server.posts, self.server.fail_every
        accepted = not fail_every or (len(posts) + 1) % fail_every != 0
        posts.append(Post(self.path, {name.lower(): value for name, value in self.headers.items()}, body, accepted))
        self.send_response(200 if accepted else 500)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass
