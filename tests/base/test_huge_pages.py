"""Memory is touched only as it is used, even where the system prefers huge pages everywhere."""

import os

from tests.support.server import Server, question

MIB = 1 << 20


def test_a_short_answer_touches_little_of_the_kv_cache(long_model_of):
    # This has malloc ask for huge pages, as transparent_hugepage=always would give them.
    env = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
    flags = ("--threads", 1, "--kv-cache-memory-bytes", "256MiB", "--max-num-seqs", 1)
    with Server(long_model_of("smolvlm"), *flags, env=env) as server:
        before = server.memory("RssAnon")
        server.chat(question("Hi", max_tokens=2))
        # Huge pages would take 2 MiB at a time, in the keys and values of each head and layer.
        assert server.memory("RssAnon") - before < 6 * MIB
