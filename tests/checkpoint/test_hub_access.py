"""Settings, tokens and certificates, and what a user is told when the hub says no."""

import ssl
import subprocess
from dataclasses import replace

import pytest

from tests.checkpoint.mock_hub import MockHub
from tests.checkpoint.sample import CONFIG, FILES, MODEL, WEIGHTS

TOKEN = "hf_sample"


@pytest.mark.parametrize(
    ("variables", "cache"),
    [
        ({}, ".cache/huggingface/hub"),
        ({"XDG_CACHE_HOME": "~/xdg"}, "xdg/huggingface/hub"),
        ({"XDG_CACHE_HOME": "~/xdg", "HF_HOME": "~/hf"}, "hf/hub"),
        ({"HF_HOME": "~/hf", "HF_HUB_CACHE": "~/models"}, "models"),
        ({"HF_HOME": "$HOME/${PLACE}/$UNSET_NAME", "PLACE": "hf"}, "hf/$UNSET_NAME/hub"),
    ],
)
def test_chooses_the_cache(driver, tmp_path, variables, cache):
    user = driver.given(HOME=tmp_path, HF_HOME="", XDG_CACHE_HOME="").given(**variables)
    assert user.get(CONFIG).is_relative_to(tmp_path / cache / "models--owner--model")


def test_endpoint_may_end_in_a_slash(driver, hub):
    assert driver.given(HF_ENDPOINT=hub.url + "/").get(CONFIG).read_bytes() == FILES[CONFIG]


def test_names_a_variable_with_a_bad_value(driver, hub):
    no_scheme = hub.url.removeprefix("http://")
    assert driver.given(HF_ENDPOINT=no_scheme).error().startswith("HF_ENDPOINT: must")
    assert driver.given(HF_HUB_ETAG_TIMEOUT="soon").error().startswith("HF_HUB_ETAG_TIMEOUT: must")


def test_takes_a_huge_timeout(driver):
    patient = driver.given(HF_HUB_ETAG_TIMEOUT=10**12, HF_HUB_DOWNLOAD_TIMEOUT=10**12)
    assert patient.get(CONFIG).read_bytes() == FILES[CONFIG]


@pytest.mark.parametrize("revision", ["v2", "refs/pr/7"])
def test_fetches_a_revision_by_name_or_commit(driver, hub, revision):
    commit = hub.publish(MODEL, {CONFIG: b"second"}, revision=revision)
    assert driver.at(commit).get(CONFIG).read_bytes() == b"second"
    assert driver.at(revision).get(CONFIG).read_bytes() == b"second"
    assert driver.get(CONFIG).read_bytes() == FILES[CONFIG]


def test_token_goes_to_the_hub_and_never_to_storage(driver, hub):
    hub.publish(MODEL, FILES, token=TOKEN)
    driver.given(HF_TOKEN=TOKEN).answers("get", WEIGHTS, "get", CONFIG)
    assert {(request.host, request.authorization) for request in hub.requests} == {
        ("hub", f"Bearer {TOKEN}"),
        ("storage", None),
    }


@pytest.mark.parametrize("saved", [TOKEN, f"\ufeff{TOKEN}\r\n"])
def test_uses_the_saved_login(driver, hub, home, saved):
    hub.publish(MODEL, FILES, token=TOKEN)
    home.mkdir()
    (home / "token").write_bytes(saved.encode())
    assert driver.get(CONFIG).read_bytes() == FILES[CONFIG]


def test_an_expired_login_does_not_block_a_public_model(driver, hub, home):
    hub.expired_token = TOKEN
    home.mkdir()
    (home / "token").write_text(TOKEN)
    assert driver.get(WEIGHTS).read_bytes() == FILES[WEIGHTS]
    assert sum(request.authorization is not None for request in hub.requests) == 1


def test_an_expired_login_is_named_for_a_private_model(driver, hub):
    hub.publish(MODEL, FILES, token="hf_other")
    hub.expired_token = TOKEN
    assert "Invalid credentials" in driver.given(HF_TOKEN=TOKEN).error()


def test_the_token_may_be_withheld(driver, hub):
    discreet = driver.given(HF_TOKEN=TOKEN, HF_HUB_DISABLE_IMPLICIT_TOKEN=1)
    assert discreet.get(CONFIG).read_bytes() == FILES[CONFIG]
    hub.publish("owner/private", FILES, token=TOKEN)
    assert "unset HF_HUB_DISABLE_IMPLICIT_TOKEN" in discreet.on("owner/private").error()
    assert {request.authorization for request in hub.requests} == {None}


def test_the_older_offline_variable_counts_unless_the_newer_is_set(driver, hub):
    offline = driver.given(TRANSFORMERS_OFFLINE=1)
    assert "TRANSFORMERS_OFFLINE forbids a download" in offline.error()
    assert hub.requests == []
    assert offline.given(HF_HUB_OFFLINE=0).get(CONFIG).read_bytes() == FILES[CONFIG]


@pytest.mark.parametrize("token", ["", TOKEN])
def test_unknown_model(driver, home, token):
    error = driver.on("owner/typo").given(HF_TOKEN=token).error()
    assert error.startswith("owner/typo: no such folder, and no such model at")
    assert not home.exists()


@pytest.mark.parametrize(("token", "advice"), [("", "set HF_TOKEN"), ("hf_other", "has access")])
def test_gated_model(driver, hub, token, advice):
    hub.publish(MODEL, FILES, token=TOKEN, gated=True)
    error = driver.given(HF_TOKEN=token).error()
    assert error.startswith(f"{MODEL}: is gated; ask for access at {hub.url}/{MODEL}")
    assert advice in error


def test_unknown_revision(driver, hub):
    assert driver.at("v9").error() == f'{MODEL}: has no revision "v9" at {hub.url}'
    assert "is not the name of a branch" in driver.at("../v9").error()


def test_unknown_file(driver, hub):
    assert driver.error("get", "absent.json") == f"{MODEL}: has no absent.json at {hub.url}"


@pytest.mark.parametrize("status", [403, 404])
def test_mirror_with_bare_errors(driver, hub, status):
    hub.bare_errors = status
    assert driver.on("owner/typo").error() == (
        f"owner/typo: no such folder, and {hub.url} does not serve this model "
        f'at revision "main" (HTTP {status})'
    )


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """A self-signed certificate for the loopback address, with its key beside it."""
    folder = tmp_path_factory.mktemp("certificates")
    create = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock-hub "
        "-addext subjectAltName=IP:127.0.0.1 -keyout hub.key -out hub.pem"
    )
    for command in (create, "openssl rehash ."):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "hub.pem"


@pytest.fixture
def tls_driver(driver, home, certificate):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    with MockHub(tls) as hub:
        hub.publish(MODEL, FILES)
        yield replace(driver, environment=hub.environment(home))


def test_refuses_an_unknown_certificate(tls_driver):
    assert "certificate" in tls_driver.error()


@pytest.mark.parametrize(
    "variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_DIR"]
)
def test_trusts_the_named_certificates(tls_driver, certificate, variable):
    path = certificate.parent if variable == "SSL_CERT_DIR" else certificate
    assert tls_driver.given(**{variable: path}).get(WEIGHTS).read_bytes() == FILES[WEIGHTS]
