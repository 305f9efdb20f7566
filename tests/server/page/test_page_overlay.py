"""The page shows what a real server skipped."""

from tests.support.server import wait_until


def test_reuse_brings_an_overlay(page, server, clip):
    page.open(server.url)
    page.pick(clip)
    page["#reuse"].click()
    page.ask()
    page.unfold(".skipped")
    wait_until(lambda: page[".turn:last-child .overlay"].get_property("naturalWidth"))
    assert page[".turn:last-child .overlay"].is_displayed()
