"""A web server on the loopback interface that has one file, and keeps or misleads its callers."""

import gzip
import socket
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class MockMedia:
    """Serves `content` at any path for the length of a `with` block. The query may hold:

        hold: wait until `release` before answering.
        to=URL: redirect there.
        hops=N: redirect to itself so many times first.
        status=N: answer with that.
        size=N: pad the content to so many bytes.
        unsized: state no length.
        encoding=NAME: state that Content-Encoding, and apply it if it is gzip.
        cut: hang up half way.
        stall: wait until `release` after the first byte.

    Attributes that a test may read:
        requests: the path and query of each request so far.
        stalled: those of them that have stalled.
        connections: how many were opened, with or without a request.
    """

    def __init__(self, content, address="127.0.0.1", tls=None):
        self.content = content
        self.tls = tls
        self.address = address
        self.requests = []
        self.stalled = []
        self.connections = 0
        self.released = threading.Event()
        self._servers = [_Server(self, address, 0)]
        self.port = self._servers[0].server_port
        if address == "127.0.0.1":  # So that "localhost" leads here, however it resolves.
            with suppress(OSError):
                self._servers.append(_Server(self, "::1", self.port))

    def __enter__(self):
        for server in self._servers:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.release()
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def url(self, query="", host=None):
        return (
            f"{'https' if self.tls else 'http'}://{host or self.address}:{self.port}/file?{query}"
        )

    def release(self):
        self.released.set()


class _Server(ThreadingHTTPServer):
    def __init__(self, mock, address, port):
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self.mock = mock
        super().__init__((address, port), _Handler)
        if mock.tls:
            self.socket = mock.tls.wrap_socket(self.socket, server_side=True)

    def server_bind(self):
        # HTTPServer's own would also look up the address's name.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def handle(self):
        self.server.mock.connections += 1
        with suppress(ConnectionError, ssl.SSLError):  # Callers give up on purpose.
            super().handle()

    def do_GET(self):
        mock = self.server.mock
        mock.requests.append(self.path)
        query = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        if "hold" in query:
            mock.released.wait()
        hops = int(query.get("hops", 0))
        target = f"/file?hops={hops - 1}" if hops else query.get("to")
        body = b"Moved." if target else mock.content.ljust(int(query.get("size", 0)), b"\0")

        self.send_response(302 if target else int(query.get("status", 200)))
        if target:
            self.send_header("Location", target)
        if "encoding" in query:
            self.send_header("Content-Encoding", query["encoding"])
            body = gzip.compress(body) if query["encoding"] == "gzip" else body
        if "unsized" not in query:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if "stall" in query:
            self.wfile.write(body[:1])
            mock.stalled.append(self.path)
            mock.released.wait()
            body = body[1:]
        self.wfile.write(body[: len(body) // 2] if "cut" in query else body)
