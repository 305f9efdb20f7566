"""A Hugging Face hub on the loopback interface, with the faults of a real network.

It is faithful enough for `huggingface_hub` to download from it. As on the real hub, a small file
redirects within the host and a large one redirects to separate storage.
"""

import hashlib
import json
import os
import re
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit


@dataclass(frozen=True)
class Request:
    host: str  # "hub" or "storage"
    method: str
    path: str
    authorization: str | None
    range: str | None


@dataclass(frozen=True)
class Fault:
    """What goes wrong with one download of a large file."""

    status: int | None = None  # Sent in place of the file.
    cut_after: int | None = None  # Bytes sent before the connection closes.
    stall_after: int | None = None  # Bytes sent before a pause that lasts until `release`.
    ignore_range: bool = False
    corrupt: bool = False


@dataclass
class _Model:
    commits: dict[str, dict[str, bytes]] = field(default_factory=dict)
    refs: dict[str, str] = field(default_factory=dict)
    token: str | None = None
    gated: bool = False


class _HubError(Exception):
    def __init__(self, status, code=None, commit=None):
        self.status = status
        self.headers = {"X-Error-Code": code, "X-Repo-Commit": commit}


def _is_large(file):
    return file.endswith((".safetensors", ".bin", ".gguf"))


def _git_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _etag(file, content):
    return hashlib.sha256(content).hexdigest() if _is_large(file) else _git_id(content)


class MockHub:
    """Serves published models for the length of a `with` block.

    Attributes that a test may read or set:
        requests: every request so far.
        faults: spent in order, one on each download of a large file.
        statuses: spent in order, one on each request to the hub. None lets a request through.
        file_statuses: as `statuses`, for the requests about each file.
        busy_headers: sent with those statuses.
        expired_token: refused whatever it asks for.
        bare_errors: a status to send for every error, with no error code, as a mirror does.
        silent: whether to take requests and never answer.
    """

    def __init__(self, tls: ssl.SSLContext | None = None):
        self.requests: list[Request] = []
        self.faults: list[Fault] = []
        self.statuses: list[int | None] = []
        self.file_statuses: dict[str, list[int | None]] = {}
        self.busy_headers: dict[str, str] = {}
        self.expired_token: str | None = None
        self.bare_errors: int | None = None
        self.silent = False
        self.models: dict[str, _Model] = {}
        self.blobs: dict[str, bytes] = {}
        self.released = threading.Event()
        self._servers = [_Server(self, handler, tls) for handler in (_HubHandler, _StorageHandler)]
        self.url, self.storage_url = (server.url for server in self._servers)

    def __enter__(self):
        for server in self._servers:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        """Refuses connections from now on."""
        self.release()
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def release(self):
        """Lets stalled downloads go on."""
        self.released.set()

    def publish(self, name, files, *, revision="main", token=None, gated=False):
        """Commits `files`, a folder or a dict of bytes by name, and returns the commit.

        With a `token` the model is private, or else gated, to everyone who does not send it.
        """
        if isinstance(files, Path):
            paths = (path for path in files.rglob("*") if path.is_file())
            files = {path.relative_to(files).as_posix(): path.read_bytes() for path in paths}
        etags = {file: _etag(file, content) for file, content in files.items()}
        self.blobs.update({etags[file]: content for file, content in files.items()})
        commit = _git_id(json.dumps(etags, sort_keys=True).encode())
        model = self.models.setdefault(name, _Model())
        model.commits[commit] = dict(files)
        model.refs[revision] = commit
        model.token, model.gated = token, gated
        return commit

    def environment(self, home):
        """This process's environment, with this hub and `home` in place of the user's own."""
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not re.search(
                r"^(HF_|HUGGING|TRANSFORMERS_|SSL_CERT_)|_(PROXY|CA_BUNDLE)$", name.upper()
            )
        }
        return inherited | {"HF_ENDPOINT": self.url, "HF_HOME": str(home)}

    def downloads(self):
        """The requests so far that asked for a file's content."""
        return [r for r in self.requests if r.method == "GET" and "/content/" in r.path]


class _Server(ThreadingHTTPServer):
    def __init__(self, hub, handler, tls):
        super().__init__(("127.0.0.1", 0), handler)
        self.hub = hub
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    host: str

    @property
    def hub(self):
        return self.server.hub

    def log_message(self, *_):
        pass

    def handle(self):
        # Clients hang up on purpose here: they time out, get killed, or stop at a redirect.
        with suppress(ConnectionError, ssl.SSLError):
            super().handle()

    def do_GET(self):
        path = urlsplit(self.path).path
        self.hub.requests.append(
            Request(
                self.host, self.command, path, self.headers["Authorization"], self.headers["Range"]
            )
        )
        if self.hub.silent:
            self.hub.released.wait()
            self.close_connection = True
        else:
            self.answer(path)

    do_HEAD = do_GET

    def send_head(self, status, headers, length):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": length}).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()

    def send(self, status, headers, body=b"Not the file."):
        self.send_head(status, headers, len(body))
        if self.command == "GET":
            self.wfile.write(body)

    def send_content(self, content, headers, fault):
        first, status = 0, 200
        if self.headers["Range"] and not fault.ignore_range:
            first, status = int(re.fullmatch(r"bytes=(\d+)-", self.headers["Range"])[1]), 206
            headers["Content-Range"] = f"bytes {first}-{len(content) - 1}/{len(content)}"
        body = content[first:][::-1] if fault.corrupt else content[first:]
        self.send_head(status, headers, len(body))
        if self.command == "HEAD":
            return
        if fault.stall_after is not None:
            self.wfile.write(body[: fault.stall_after])
            body = body[fault.stall_after :]
            self.hub.released.wait()
        self.wfile.write(body[: fault.cut_after])
        self.close_connection |= fault.cut_after is not None


class _StorageHandler(_Handler):
    host = "storage"

    def answer(self, path):
        fault = self.hub.faults.pop(0) if self.hub.faults and self.command == "GET" else Fault()
        if fault.status:
            self.send(fault.status, {})
        else:
            content = self.hub.blobs[path.removeprefix("/content/")]
            self.send_content(content, {"ETag": '"known-only-to-storage"'}, fault)


class _HubHandler(_Handler):
    host = "hub"

    def answer(self, path):
        statuses = self.hub.file_statuses.get(path.rpartition("/")[2], self.hub.statuses)
        if statuses and (status := statuses.pop(0)):
            self.send(status, self.hub.busy_headers)
            return
        if self.headers["Authorization"] == f"Bearer {self.hub.expired_token}":
            self.send(401, {"X-Error-Message": "Invalid credentials in Authorization header"})
            return
        try:
            self.route(path)
        except _HubError as error:
            if self.hub.bare_errors:
                self.send(self.hub.bare_errors, {})
            else:
                self.send(error.status, error.headers)

    def route(self, path):
        routes = {
            r"/api/models/(.+)/revision/([^/]+)": self.send_info,
            r"/api/models/(.+)/tree/([^/]+)": self.send_tree,
            r"/api/models/(.+)": self.send_info,
            r"/content/(.+)/([0-9a-f]{40})/(.+)": self.send_small_file,
            r"/(.+)/resolve/([^/]+)/(.+)": self.redirect_to_file,
        }
        for pattern, respond in routes.items():
            if match := re.fullmatch(pattern, path):
                return respond(*map(unquote, match.groups()))
        raise _HubError(404)

    def find_commit(self, name, revision):
        authorization = self.headers["Authorization"]
        # A stranger cannot tell a private model from one that does not exist.
        unknown = _HubError(404, "RepoNotFound") if authorization else _HubError(401)
        model = self.hub.models.get(name)
        if model is None:
            raise unknown
        if model.token and authorization != f"Bearer {model.token}":
            raise _HubError(403 if authorization else 401, "GatedRepo") if model.gated else unknown
        commit = model.refs.get(revision, revision)
        if commit not in model.commits:
            raise _HubError(404, "RevisionNotFound")
        return commit, model.commits[commit]

    def find_file(self, name, revision, file):
        commit, files = self.find_commit(name, revision)
        if file not in files:
            raise _HubError(404, "EntryNotFound", commit)
        return commit, files[file]

    def send_info(self, name, revision="main"):
        commit, files = self.find_commit(name, revision)
        siblings = [{"rfilename": file} for file in files]
        self.send(200, {}, json.dumps({"id": name, "sha": commit, "siblings": siblings}).encode())

    def send_tree(self, name, revision):
        _, files = self.find_commit(name, revision)
        tree = [
            {"type": "file", "path": file, "size": len(content), "oid": _git_id(content)}
            for file, content in files.items()
        ]
        self.send(200, {}, json.dumps(tree).encode())

    def redirect_to_file(self, name, revision, file):
        commit, content = self.find_file(name, revision, file)
        etag = _etag(file, content)
        headers = {"X-Repo-Commit": commit, "X-Linked-Etag": f'"{etag}"'}
        if _is_large(file):
            location = f"{self.hub.storage_url}/content/{etag}"
            self.send(302, headers | {"Location": location, "X-Linked-Size": len(content)})
        else:
            self.send(307, headers | {"Location": f"/content/{name}/{commit}/{quote(file)}"})

    def send_small_file(self, name, revision, file):
        commit, content = self.find_file(name, revision, file)
        headers = {"X-Repo-Commit": commit, "ETag": f'W/"{_git_id(content)}"'}
        self.send_content(content, headers, Fault())
