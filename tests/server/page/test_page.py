"""The page with a real server."""

import shutil

from selenium.webdriver import ActionChains, Keys

from tests.support.server import CHAT, Server, media_part, question, wait_until

MAX_TOKENS = 400


def answer_of(reply):
    return reply["choices"][0]["message"]["content"].lstrip()


def test_dropped_files_get_the_answer_that_the_api_gives(page, server, clip, photo):
    page.open(server.url)
    page.drop(clip, photo)
    wait_until(lambda: page["video.preview"].get_property("videoWidth") == 320)
    wait_until(lambda: page["img.preview"].get_property("naturalWidth") == 300)
    answer = page.ask("What is this?")

    reply = server.chat(question(clip, photo, "What is this?", max_tokens=MAX_TOKENS))
    assert answer == answer_of(reply)
    assert reply["choices"][0]["finish_reason"] == "length"
    assert "cut off" in page[".turn:last-child .note"].text
    assert page["#model"].text == reply["model"]
    assert not page[".prompt-tokens"].is_displayed()
    page.unfold(".report")
    assert page[".prompt-tokens"].text == f"{reply['usage']['prompt_tokens']:,}"
    media = reply["stillframe"]["media"]
    assert page.texts(".turn:last-child .items td:nth-child(3)") == [
        f"{item['patches']:,} of {item['patches']:,}" for item in media
    ]

    page["#clear"].click()
    assert page.texts(".turn") == []
    assert page.ask("What is this?") == answer
    assert page.texts(".turn:last-child .items td:nth-child(3)") == ["from the cache"] * 2


def test_a_follow_up_is_answered_with_the_history_and_keeps_it_in_view(page, server, clip):
    page.open(server.url)
    page.pick(clip)
    page.fill(".start", "0:01")
    page.fill(".end", "3.5")
    answers = [page.ask("What is this?"), page.ask("Why?")]

    excerpt = media_part(clip) | {"start": 1, "end": 3.5}
    body = question(excerpt, "What is this?", max_tokens=MAX_TOKENS)
    assert answers[0] == answer_of(server.chat(body))
    body["messages"] += [{"role": "assistant", "content": answers[0]}]
    body["messages"] += [{"role": "user", "content": "Why?"}]
    assert answers[1] == answer_of(server.chat(body))
    assert page.texts(".question") == ["What is this?", "Why?"]
    assert page.texts(".answer") == answers
    assert page.texts(".attached") == ["clip.mp4", ""]


def test_options_reach_the_model(page, server, clip, photo):
    page.open(server.url)
    page.pick(clip, photo)
    page.fill("#frames", "4")
    page.fill("#pruning", "0.5")
    page["#show-overlay"].click()
    answer = page.ask("Why?")

    fields = {"video_pruning_rate": 0.5, "image_pruning_rate": 0.5, "max_tokens": MAX_TOKENS}
    fields["media_io_kwargs"] = {"video": {"num_frames": 4}}
    reply = server.chat(question(clip, photo, "Why?", **fields))
    assert answer == answer_of(reply)
    assert page.texts(".turn:last-child .items td:nth-child(2)") == [
        f"{item['tokens'] // 2} of {item['tokens']}" for item in reply["stillframe"]["media"]
    ]
    assert page.texts(".turn:last-child .warnings li") == reply["stillframe"]["warnings"] != []


def test_a_file_can_be_pasted_and_another_removed(page, server, photo, clip):
    page.open(server.url)
    page.pick(clip)
    paste = """const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([new Uint8Array(arguments[0])], "pasted"));
        document.body.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));"""
    page.browser.execute_script(paste, list(photo.read_bytes()))
    assert page.texts(".name") == ["clip.mp4", "pasted"]
    page[".remove"].click()
    assert page.ask("Why?") == answer_of(
        server.chat(question(photo, "Why?", max_tokens=MAX_TOKENS))
    )


def test_a_video_that_the_browser_cannot_play_is_named_as_text(page, server, draw, tmp_path):
    name = '<img src=x onerror="alert(1)">.avi'
    video = draw("old.avi", "testsrc2=size=64x64:rate=2:duration=2", "-c:v", "mpeg4")
    page.open(server.url)
    page.drop(shutil.copy(video, tmp_path / name))
    wait_until(lambda: page.texts("p.preview") == [f"No preview of {name}"])
    assert page.ask()
    assert page.text(".name") == name
    assert page.text(".turn:last-child .items td:first-child").startswith(name)
    assert page.texts("main img:not(.overlay)") == []


def test_a_refusal_is_shown_and_left_out_of_the_history(page, server, tmp_path):
    broken = tmp_path / "broken.mp4"
    broken.write_text("not a video")
    status, refusal = server.call(CHAT, question(broken, "Why?"))
    page.open(server.url)
    page.pick(broken)
    assert page.ask() == ""
    assert status == 400
    assert refusal["error"]["message"] in page[".turn:last-child .error"].text

    assert page["#question"].get_property("value") == "Why?"

    page[".remove"].click()
    assert page.ask() == answer_of(server.chat(question("Why?", max_tokens=MAX_TOKENS)))
    assert page.text(".turn:last-child .error") == ""


def test_it_works_by_keyboard_at_the_width_of_a_phone(page, server, photo, tmp_path):
    phone = {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": False}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        page.open(server.url)
        page.pick(shutil.copy(photo, tmp_path / f"{'long' * 30}.png"))
        keys = [Keys.TAB] * 3 + ["Why?", Keys.ENTER]  # Past Remove and the picker.
        ActionChains(page.browser).send_keys(*keys).perform()
        assert page.finish()
        assert page["html"].get_property("scrollWidth") == page["html"].get_property("clientWidth")
    finally:
        page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_a_key_is_asked_for_and_kept_in_memory_only(page, tiny_model):
    with Server(tiny_model, "--threads", 1, "--api-key", "sesame") as server:
        page.open(server.url)
        page.fill("#key", "wrong" + Keys.ENTER)
        wait_until(lambda: "refused" in page["#key-hint"].text)
        page.fill("#key", "sesame" + Keys.ENTER)
        wait_until(lambda: not page["#key"].is_displayed())
        assert page.ask()

        stored = "return [localStorage.length, sessionStorage.length, document.cookie]"
        assert page.browser.execute_script(stored) == [0, 0, ""]
        page.browser.refresh()
        wait_until(page["#key"].is_displayed)
        assert page["#key"].get_property("value") == ""


def test_stop_cancels_the_request_on_the_server(page, tiny_model):
    with Server(tiny_model, "--threads", 1, "--max-num-seqs", 1) as server:
        page.open(server.url)
        # These fill the only place, so the page's request cannot end before it is stopped.
        others = server.stream(
            question("Go on", n=256, max_tokens=2000, ignore_eos=True, temperature=1)
        )
        next(others)
        page.start()
        wait_until(lambda: server.call("/load")[1]["server_load"] == 2)
        assert "Waiting for the first token" in page[".turn:last-child .waiting"].text
        page["#stop"].click()
        server.wait_for_line("status=499")
        others.close()

        assert page.finish() == ""
        assert page[".turn:last-child .note"].text == "Stopped."
        assert page.text(".turn:last-child .error") == ""
        assert not page[".turn:last-child .waiting"].is_displayed()


def test_a_large_file_and_a_server_that_has_gone_are_reported(page, tiny_model, tmp_path):
    large = tmp_path / "large.mp4"
    large.write_bytes(bytes(4 << 20))
    with Server(tiny_model, "--threads", 1, "--max-request-size", "1M") as server:
        page.open(server.url)
        page.pick(large)
        page.ask()
        assert "--max-memory (413)" in page[".turn:last-child .error"].text
    page.ask()
    assert "cannot be reached" in page[".turn:last-child .error"].text
