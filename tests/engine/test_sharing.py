"""What requests share, and who goes first."""

import pytest

from tests.engine.traffic import (
    PAGE,
    assert_same,
    cached_tokens,
    media,
    occupied,
    probe,
    refusal,
    reply_to,
    serve,
    together,
)
from tests.models.qwen.oracle import QUESTION
from tests.support.server import CHAT, wait_until

ONE_AT_A_TIME = ("--max-num-seqs", 1)


def encodings(replies):
    return sum(media(reply, "patches_encoded") != [0] for reply in replies)


@pytest.mark.quick
def test_a_second_question_reuses_the_video(qwen, clip):
    second = probe(clip, "And why?")
    with serve(qwen) as server:
        first, warm = server.chat(probe(clip, QUESTION)), server.chat(second)
        assert server.metric("vllm:prefix_cache_hits_total") == cached_tokens(warm)
        assert server.metric("vllm:mm_cache_hits_total") == 1
        assert_same(warm, server.chat({**second, "cache_salt": "cold"}))
    assert encodings([first]) == 1
    assert encodings([warm]) == 0
    assert cached_tokens(warm) > media(warm, "tokens")[0] - PAGE


def test_only_equal_salts_share(qwen, clip):
    salts = [{}, {"cache_salt": "a"}, {"cache_salt": "b"}]
    with serve(qwen) as server:
        cold, warm = (
            [server.chat(probe(clip, QUESTION, **salt)) for salt in salts] for _ in range(2)
        )
    assert (encodings(cold), encodings(warm)) == (len(salts), 0)
    assert not any(map(cached_tokens, cold))
    assert all(map(cached_tokens, warm))
    for reply in cold + warm:
        assert_same(reply, cold[0])


def test_requests_for_one_video_encode_it_once(qwen, long_clip):
    with serve(qwen) as server:
        replies = together(server, [probe(long_clip, QUESTION, video_pruning_rate=0.9)] * 6)
    assert encodings(replies) == 1
    for reply in replies:
        assert_same(reply, replies[0])


def test_an_encoding_under_way_is_shared_without_the_cache(qwen, long_clip):
    bodies = [probe(long_clip, QUESTION, video_pruning_rate=0.9)] * 4
    with serve(qwen, "--mm-processor-cache-gb", 0) as server:
        wait_until(lambda: encodings(together(server, bodies)) < len(bodies))
        assert server.metric("stillframe:encoder_cache_bytes") == 0


@pytest.mark.quick
def test_the_lowest_priority_goes_first(qwen, clip):
    body = probe(clip, QUESTION, video_pruning_rate=0.5)
    with serve(qwen, *ONE_AT_A_TIME, "--scheduling-policy", "priority") as server:
        expected = server.chat(body)
        with occupied(server, priority=1):
            patient = server.send(CHAT, {**body, "priority": 2})
            wait_until(lambda: server.metric("vllm:mm_cache_queries_total") == 2)
            assert_same(server.chat({**body, "priority": -1}), expected)
            assert server.metric("vllm:num_preemptions_total") == 1

            # The preempted request is running again, ahead of the patient one.
            tokens = server.metric("vllm:generation_tokens_total")
            wait_until(lambda: server.metric("vllm:generation_tokens_total") > tokens + 20)
            assert server.metric("vllm:request_success_total") == 2
        assert_same(reply_to(patient), expected)


@pytest.mark.parametrize("policy", ["fcfs", "priority"])
def test_equals_wait_their_turn(qwen, policy):
    with serve(qwen, *ONE_AT_A_TIME, "--scheduling-policy", policy) as server:
        with occupied(server):
            later = server.send(CHAT, probe(QUESTION))
            wait_until(lambda: server.metric("vllm:num_requests_waiting") == 1)
        reply_to(later)
        assert server.metric("vllm:num_preemptions_total") == 0


def test_a_priority_needs_the_policy(qwen):
    with serve(qwen) as server:
        assert "--scheduling-policy" in refusal(server, probe(QUESTION, priority=1))


def test_a_short_prompt_is_answered_while_a_long_one_is_prefilled(qwen):
    with serve(qwen) as server:
        long = server.send(CHAT, probe("a b c " * 30_000))
        wait_until(lambda: server.metric("vllm:num_requests_running"))
        short = server.chat(probe("Hi"))
        # Tokens are counted when their prompt's first token comes.
        assert server.metric("vllm:prompt_tokens_total") == short["usage"]["prompt_tokens"]
        long.close()
