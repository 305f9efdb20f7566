"""Who may call."""

import os
import re

import pytest

from tests.server.calling import COMPLETIONS, HELLO, exchange, refusal
from tests.support.server import CHAT

SITE = "https://app.test"
FLAGS = ("--api-key", "first-key", "second-key", "--served-model-name", "tiny")
FLAGS += ("--allowed-origins", f'["{SITE}"]')
KEY = {"Authorization": "Bearer first-key"}
ROUTES = {
    CHAT: HELLO,
    COMPLETIONS: {"prompt": "a", "max_tokens": 1},
    "/tokenize": {"prompt": "a"},
    "/detokenize": {"tokens": [5]},
} | dict.fromkeys(["/v1/models", "/v1/models/tiny", "/version", "/load", "/metrics"])


@pytest.mark.parametrize("path", ROUTES)
def test_the_key_covers_each_route(server, path):
    refusal(server, ROUTES[path], 401, path)
    assert exchange(server, "HEAD", path).status == 401
    assert exchange(server, "OPTIONS", path, ROUTES[path]).body == b""
    for authorization in ("Bearer first-key", "bearer second-key"):
        assert server.call(path, ROUTES[path], {"Authorization": authorization})[0] == 200


@pytest.mark.parametrize(
    "authorization",
    ["", "Bearer", "Bearer first", "Bearer first-key2", "Bearer FIRST-KEY", "first-key"],
)
def test_a_near_miss_is_refused(server, authorization):
    reply = exchange(server, "GET", "/v1/models", headers={"Authorization": authorization})
    assert (reply.status, reply.getheader("WWW-Authenticate")) == (401, "Bearer")


@pytest.mark.parametrize(
    "path", ["/nothing", "/health/../metrics", "/page/../metrics", "//metrics", "/metrics?/health"]
)
def test_no_other_path_is_open(server, path):
    assert exchange(server, "GET", path).status == 401


def test_health_checks_and_the_page_are_open(server):
    files = re.findall(r'(?:src|href)="/?(page/[^"]+)"', server.call("/")[1])
    for path in ["", "health", "ping", *files]:
        assert server.call(f"/{path}")[0] == 200
    assert exchange(server, "POST", "/ping").status == 200


def test_keys_stay_out_of_the_log(server):
    headers = {"Authorization": "Bearer third-key", "X-Request-Id": "keyed"}
    refusal(server, HELLO, 401, f"{CHAT}?key=first-key", headers)
    server.wait_for_line("id=keyed .*status=401")
    assert not re.search("(first|second|third)-key", "\n".join(server.log))


def test_public_metrics_opens_only_the_metrics(serve):
    with serve("--public-metrics", env=os.environ | {"VLLM_API_KEY": "first-key"}) as server:
        opened = [path for path, body in ROUTES.items() if server.call(path, body)[0] != 401]
        assert opened == ["/metrics"]
        assert server.call(CHAT, HELLO, KEY)[0] == 200


@pytest.mark.parametrize("origin", [SITE, f"{SITE}.other.test", "http://app.test", "null"])
def test_only_listed_origins_may_read(server, origin):
    preflight = {"Access-Control-Request-Method": "POST"}
    preflight["Access-Control-Request-Headers"] = "authorization, content-type"
    for method, body, headers, status in [
        ("OPTIONS", None, preflight, 200),
        ("POST", HELLO, KEY, 200),
        ("POST", HELLO | {"stream": True}, KEY, 200),
        ("POST", HELLO, {}, 401),
    ]:
        reply = exchange(server, method, CHAT, body, headers | {"Origin": origin})
        assert reply.getheader("Access-Control-Allow-Origin") == (SITE if origin == SITE else None)
        if origin == SITE:
            assert reply.status == status
            assert "authorization" in reply.getheader("Access-Control-Allow-Headers").lower()


@pytest.mark.parametrize(("flags", "allowed"), [((), None), (("--allowed-origins", '["*"]'), "*")])
def test_no_origin_or_any(serve, flags, allowed):
    with serve(*flags) as server:
        reply = exchange(server, "OPTIONS", CHAT, headers={"Origin": SITE})
    assert reply.getheader("Access-Control-Allow-Origin") == allowed


@pytest.mark.parametrize(
    "kind", ["text/plain", "application/x-www-form-urlencoded", "text/plain; application/json", ""]
)
def test_only_a_browser_must_say_json(server, kind):
    """These are the types that another site's page can send without asking first."""
    headers = KEY | {"Content-Type": kind}
    assert server.call(CHAT, HELLO, headers)[0] == 200
    refusal(server, HELLO, 415, headers=headers | {"Origin": "https://other.test"})
