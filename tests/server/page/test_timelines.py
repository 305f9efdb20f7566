"""A watch on the page, and the command's report, in a real browser."""

import pytest
from selenium.webdriver.common.by import By

from tests.support.cameras import RunningWatch
from tests.support.server import Server, wait_until

MARKUP = '<img src="x" onerror="document.title=1"> & "more"?'


@pytest.mark.real_weights
def test_a_click_on_an_event_seeks_the_video(page, real_model, truck):
    with Server(real_model, "--threads", 1) as server:
        page.open(server.url)
        page.pick(truck)
        page.fill("#question", "Is there a truck?")
        page.browser.execute_script("question.value += '\\n' + arguments[0]", "Is there a <b>dog?")
        page["#watch"].click()
        wait_until(lambda: page.text(".timeline .note") or page.text(".timeline .error"))
    assert page.text(".timeline .note").startswith("1 event. The model was asked about")
    assert page.texts(".lanes h3") == ["Is there a truck?", "Is there a <b>dog?"]
    assert "truck" in page.text(".events .description")
    assert page[".events img"].get_property("naturalWidth") == 384

    video, lane, mark = page["video.preview"], page[".lane"], page[".lane button"]
    mark.click()
    start = video.get_property("currentTime")
    assert 1.5 <= start <= 3.3
    assert abs((mark.rect["x"] - lane.rect["x"]) / lane.rect["width"] - start / 8) < 0.01
    page.browser.execute_script("arguments[0].currentTime = 0", video)
    page[".events button"].click()
    assert video.get_property("currentTime") == start
    assert page["#ask"].is_enabled()


def test_a_watch_that_is_refused_says_why(page, server, tmp_path):
    (file := tmp_path / "notes.mp4").write_text("This is no video. " * 99)
    page.open(server.url)
    page.fill("#question", "Is it?")
    page["#watch"].click()
    assert page.texts(".timeline") == []
    page.pick(file)
    page["#watch"].click()
    wait_until(lambda: "is not an image or a video" in page.text(".timeline .error"))
    assert page["#watch"].is_enabled()


def test_the_report_stands_alone_and_keeps_text_as_text(page, tiny_model, scene, tmp_path):
    report = tmp_path / "report.html"
    flags = ("--when", MARKUP, "--threshold", 1e-9, "--describe", "?", "--choice", MARKUP)
    with RunningWatch(scene, "--model", tiny_model, *flags, "--report", report) as running:
        running.finish()
    assert [file.name for file in tmp_path.iterdir()] == ["report.html"]

    page.browser.get(report.as_uri())
    assert page.texts(".timeline h2") == [MARKUP]
    assert page.texts(".events p") == [MARKUP, MARKUP]
    assert page.texts(".figures dd")[:3] == ["20 s", "1", "60%"]
    [picture] = page.browser.find_elements(By.TAG_NAME, "img")
    assert picture.get_property("naturalWidth") == 320
    assert page.browser.execute_script("return performance.getEntriesByType('resource')") == []
    page[".lane a"].click()
    assert page[".events li:target"].is_displayed()
