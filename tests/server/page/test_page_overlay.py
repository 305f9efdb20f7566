"""The page shows what a real server skipped."""

from tests.support.server import wait_until


def test_reuse_brings_an_overlay(page, server, clip):
    page.open(server.url)
    page.pick(clip)
    page["#reuse"].click()
    page.ask()
    wait_until(lambda: page["#overlay"].get_property("naturalWidth"))
    assert page["#overlay"].is_displayed()
