"""Replies that a real server cannot give on cue, from a stand-in that also adds a path prefix."""

import base64
import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.server import PATIENCE, wait_until

PREFIX = "/behind/a/proxy"
MARKUP = "<img src=x onerror=alert(1)> &amp; <b>é</b>"
DONE = b"data: [DONE]\n\n"


def event(chunk):
    return f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n".encode()


def words(text):
    return event({"choices": [{"delta": {"content": text}, "finish_reason": None}]})


def error(status, message):
    return {"error": {"message": message, "code": status}}


def report(**fields):
    timings = {"queue": 0, "media": 100, "encoder": 2000, "prune": 20, "prefill": 380}
    timings |= {"first_token": 2500, "generation": 1500}
    usage = {"prompt_tokens": 1234, "completion_tokens": 31}
    extension = {"timings_ms": timings, "media": [], "warnings": [], **fields}
    return event({"choices": [], "usage": usage, "stillframe": extension})


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def begin(self, status, headers=()):
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()

    def refuse(self, status, message):
        self.begin(status)
        self.wfile.write(json.dumps(error(status, message)).encode())

    def do_GET(self):
        if not self.path.startswith(PREFIX):
            self.refuse(404, "outside the prefix")
        elif self.server.refusal and "/v1/" in self.path:
            self.refuse(*self.server.refusal)
        else:
            with self.server.real.send(self.path.removeprefix(PREFIX)).getresponse() as response:
                self.begin(response.status, response.getheaders())
                self.wfile.write(response.read())

    def do_POST(self):
        self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if self.path != f"{PREFIX}/v1/chat/completions":
            self.refuse(404, "outside the prefix")
        elif self.server.refusal:
            self.refuse(*self.server.refusal)
        else:
            self.begin(200, [("Content-Type", "text/event-stream")])
            while piece := self.server.pieces.get(timeout=PATIENCE):
                self.wfile.write(piece)


class StandIn(ThreadingHTTPServer):
    def __init__(self, real):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}{PREFIX}/"
        self.real = real
        self.refusal = None
        self.bodies = []
        self.pieces = queue.Queue()

    def say(self, *pieces, end=True):
        for piece in (*pieces, None) if end else pieces:
            self.pieces.put(piece)


@pytest.fixture
def stand_in(server, page):
    with StandIn(server) as stand_in:
        threading.Thread(target=stand_in.serve_forever, args=[0.02]).start()
        try:
            page.open(stand_in.url)
            yield stand_in
        finally:
            page.browser.get("about:blank")
            stand_in.shutdown()


def test_an_answer_grows_as_text_wherever_the_stream_is_split(page, stand_in):
    second = words(MARKUP)
    middle = second.index("é".encode()) + 1
    stand_in.say(words(" First ") + second[:middle], end=False)
    page.start()
    wait_until(lambda: page.text(".turn:last-child .answer") == "First ")
    assert not page[".turn:last-child .waiting"].is_displayed()
    stand_in.say(second[middle:], report(warnings=[MARKUP]), DONE)
    assert page.finish() == "First " + MARKUP
    assert page.texts(".turn:last-child .warnings li") == [MARKUP]
    assert page.text(".turn:last-child .note") == page.text(".turn:last-child .error") == ""


def test_reasoning_is_kept_apart_and_files_stay_with_their_questions(page, stand_in, photo, clip):
    page.pick(photo)
    stand_in.say(event({"choices": [{"delta": {"reasoning": MARKUP}}]}), words("One"), DONE)
    assert page.ask() == "One"
    assert page.text(".reasoning") == MARKUP

    def types_sent():
        stand_in.say(words("More"), DONE)
        page.ask()
        asked = stand_in.bodies[-1]["messages"][::2]
        return [[part["type"] for part in message["content"]] for message in asked]

    page.pick(clip)
    assert types_sent() == [["image_url", "text"], ["video_url", "text"]]
    assert stand_in.bodies[-1]["messages"][1] == {"role": "assistant", "content": "One"}
    page[".remove"].click()
    assert types_sent() == [["text"], ["video_url", "text"], ["text"]]


def test_the_report_shows_the_figures_that_were_sent(page, stand_in, photo):
    overlay = "data:image/png;base64," + base64.b64encode(photo.read_bytes()).decode()
    stand_in.say(report(overlay=overlay), DONE)
    page.ask()
    page.unfold(".report")
    page.unfold(".skipped")
    assert page.texts(".figures dd") == ["2.50 s", "20.0", "1,234"]
    assert page.texts(".time") == ["0 ms", "100 ms", "2.00 s", "20 ms", "380 ms", "1.50 s"]
    assert page[".turn:last-child .bar .encoder"].rect["width"] == pytest.approx(
        page[".turn:last-child .bar"].rect["width"] / 2, abs=1
    )
    wait_until(lambda: page[".turn:last-child .overlay"].get_property("naturalWidth") == 300)
    assert page[".turn:last-child .overlay"].is_displayed()

    stand_in.say(report(), DONE)
    page.ask()
    assert not page[".turn:last-child .skipped"].is_displayed()


def test_only_options_that_were_set_are_sent(page, stand_in, photo, clip):
    def options():
        stand_in.say(DONE)
        page.ask()
        always = {"messages", "temperature", "max_tokens", "stream", "stream_options"}
        return {key: value for key, value in stand_in.bodies[-1].items() if key not in always}

    page.pick(photo)
    assert options() == {}
    page["#reuse"].click()
    assert options() == {"video_reuse": True}
    page.pick(clip)
    assert options() == {"video_reuse": True, "return_overlay": True}
    page["#reuse"].click()
    page.fill("#pruning", "0")
    assert options() == {"video_pruning_rate": 0, "image_pruning_rate": 0}
    page.fill("#pruning", "0.5")
    assert options()["return_overlay"]
    page["#show-overlay"].click()
    assert "return_overlay" not in options()


@pytest.mark.parametrize(
    ("ending", "message"),
    [([event(error(500, MARKUP)), DONE], f"{MARKUP} (500)"), ([], "the connection was lost")],
    ids=["error", "cut"],
)
def test_a_stream_that_fails_keeps_its_text(page, stand_in, ending, message):
    stand_in.say(words("So far"), *ending)
    assert page.ask() == "So far"
    assert message in page[".turn:last-child .error"].text


def test_a_busy_server_is_shown_until_it_is_ready(page, stand_in):
    name = page.text("#model")
    for status, message in [(429, "the queue is full"), (503, "the model is loading")]:
        stand_in.refusal = status, message
        page.ask()
        assert f"{message} ({status})" in page[".turn:last-child .error"].text
    wait_until(lambda: "the model is loading" in page.text("#model"))
    stand_in.refusal = None
    wait_until(lambda: page.text("#model") == name)
