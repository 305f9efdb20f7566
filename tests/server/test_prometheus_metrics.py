"""vLLM's metrics, as Prometheus reads them."""

from collections import Counter

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.server.calling import ENDLESS, HELLO, exchange, refusal
from tests.support.server import question, wait_until

NAME = 'a "quoted" \\ name'
FLAGS = ("--served-model-name", NAME, "--enable-prompt-tokens-details", "--max-num-seqs", 4)
GAUGES = ["num_requests_running", "num_requests_waiting", "kv_cache_usage_perc"]
COUNTERS = ["prompt_tokens", "generation_tokens", "request_success", "num_preemptions"]
COUNTERS += [f"{cache}_cache_{what}" for cache in ("prefix", "mm") for what in ("queries", "hits")]
PER_ANSWER = ["time_to_first_token_seconds", "e2e_request_latency_seconds"]
PER_ANSWER += [f"request_{s}_time_seconds" for s in ("queue", "prefill", "decode", "inference")]
PER_ANSWER += ["request_prompt_tokens", "request_generation_tokens"]


def families(server):
    return list(text_string_to_metric_families(server.call("/metrics")[1]))


def scrape(server):
    """Values by name, less the prefix, or by finished_reason for the series that have one."""
    values = Counter()
    for sample in (sample for family in families(server) for sample in family.samples):
        name = sample.name.removeprefix("vllm:")
        values[sample.labels.get("finished_reason", name)] += sample.value
    return values


def test_names_types_and_labels(server):
    assert exchange(server, "GET", "/metrics").getheader("Content-Type").startswith("text/plain")
    expected = dict.fromkeys(GAUGES, "gauge") | dict.fromkeys(COUNTERS, "counter")
    expected |= dict.fromkeys([*PER_ANSWER, "inter_token_latency_seconds"], "histogram")
    found = families(server)
    assert expected.items() <= {(f.name.removeprefix("vllm:"), f.type) for f in found}
    for family in found:
        assert family.name.startswith(("vllm:", "stillframe:"))
        for sample in family.samples:
            assert (sample.labels["model_name"], sample.labels["engine"]) == (NAME, "0")


def test_the_cache_config_gives_the_size_of_the_kv_cache(server):
    (info,) = (family for family in families(server) if family.name == "vllm:cache_config_info")
    (sample,) = info.samples
    tokens = int(sample.labels["block_size"]) * int(sample.labels["num_gpu_blocks"])
    assert tokens == int(server.wait_for_line(r"^KV cache .*holds (\d+) tokens")[1])
    assert (sample.value, sample.labels["enable_prefix_caching"]) == (1, "True")


def test_counts_add_up(server, photo):
    before = scrape(server)
    bodies = [question(photo, "What?", max_tokens=3)] * 2 + [HELLO | {"logit_bias": {49279: 100}}]
    usages = [server.chat(body)["usage"] for body in bodies]
    *_, last = server.stream(HELLO | {"stream_options": {"include_usage": True}})
    usages.append(last["usage"])
    refusal(server, HELLO | {"top_p": 2})
    server.call("/tokenize", HELLO)
    wait_until(lambda: not any(scrape(server)[gauge] for gauge in GAUGES))
    added = scrape(server) - before

    prompt = sum(usage["prompt_tokens"] for usage in usages)
    cached = sum(usage["prompt_tokens_details"]["cached_tokens"] for usage in usages)
    assert added["prompt_tokens_total"] == added["request_prompt_tokens_sum"] == prompt
    assert added["generation_tokens_total"] == added["request_generation_tokens_sum"] == 11
    assert (added["length"], added["stop"], added["abort"]) == (3, 1, 0)
    assert [added[f"{name}_count"] for name in PER_ANSWER] == [4] * len(PER_ANSWER)
    assert added["inter_token_latency_seconds_count"] == 11 - 4
    assert (added["mm_cache_queries_total"], added["mm_cache_hits_total"]) == (2, 1)
    assert added["prefix_cache_queries_total"] == prompt
    assert added["prefix_cache_hits_total"] == cached > 0
    assert added["request_inference_time_seconds_sum"] == pytest.approx(
        added["request_prefill_time_seconds_sum"] + added["request_decode_time_seconds_sum"]
    )


def test_buckets_are_cumulative(server):
    server.chat(HELLO)
    for family in families(server):
        if family.type == "histogram":
            buckets = {float(s.labels["le"]): s.value for s in family.samples if "le" in s.labels}
            (count,) = (s.value for s in family.samples if s.name.endswith("_count"))
            assert [buckets[bound] for bound in sorted(buckets)] == sorted(buckets.values())
            assert buckets[float("inf")] == count > 0


def test_gauges_follow_a_stream_that_is_dropped(server):
    aborted = scrape(server)["abort"]
    stream = server.stream(ENDLESS)
    next(stream)
    wait_until(lambda: scrape(server)["num_requests_running"] == 4)
    wait_until(lambda: scrape(server)["num_requests_waiting"] > 0)
    wait_until(lambda: 0 < scrape(server)["kv_cache_usage_perc"] <= 1)
    assert server.call("/load") == (200, {"server_load": 1})

    stream.close()
    wait_until(lambda: server.call("/load")[1] == {"server_load": 0})
    wait_until(lambda: not any(scrape(server)[gauge] for gauge in GAUGES))
    assert scrape(server)["abort"] > aborted
