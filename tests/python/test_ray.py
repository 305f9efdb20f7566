"""The stage for Ray Data, on two nodes that listen on loopback only."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import stillframe
from tests.python.asking import QUESTION
from tests.support import ROOT
from tests.support.drawing import drifting, save_clip

VIDEOS, BROKEN, QUESTIONS = 40, 4, 5
PARAMS = stillframe.SamplingParams(temperature=0, max_tokens=6)
ENGINE = {"dtype": "float32", "max_model_len": 1024, "max_memory": "1GiB"}


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        # Ray reads these as it is imported. Otherwise it looks for this machine's outer address.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # By default its workers lower their priority, and would starve beside other tests.
        patch.setenv("RAY_worker_niceness", "0")
        patch.setenv("PYTHONPATH", str(Path(stillframe.__file__).parents[1]))
        import ray
        from ray.cluster_utils import Cluster

        # Even with statistics off, that process asks clouds' metadata services and reports home.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        nodes = Cluster()
        options = {"node_ip_address": "127.0.0.1", "object_store_memory": 2**28}
        try:
            for _ in range(2):
                nodes.add_node(num_cpus=3, include_dashboard=False, **options)
            ray.init(nodes.address, _node_ip_address="127.0.0.1")
            yield nodes
        finally:
            ray.shutdown()
            nodes.shutdown()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    files = [folder / f"{number:02}.mp4" for number in range(VIDEOS)]
    for seed, file in enumerate(files):
        save_clip(file, drifting(20, size=(84, 56), seed=seed))
    files[3].write_bytes(b"")
    files[14].write_bytes(files[14].read_bytes()[:900])
    files[25].write_text("not a video")
    files[36].unlink()
    return folder


def test_each_row_is_answered_once_although_a_worker_dies(cluster, folder, model, tmp_path):
    import ray.data

    import stillframe.ray

    def register():
        """The pruner sees each video that is encoded. The first worker to see its tenth dies."""

        @stillframe.pruner("witness")
        def witness(embeddings, _):
            seen = tmp_path / f"{ray.get_runtime_context().get_node_id()}-{os.getpid()}.seen"
            with seen.open("a") as log:
                print(embeddings.sum(), file=log)
            if len(seen.read_text().splitlines()) >= 10:
                try:
                    (tmp_path / "killed").touch(exist_ok=False)
                    os.kill(os.getpid(), 9)
                except FileExistsError:
                    pass
            return range(embeddings[..., 0].size)

    rows = [
        {"id": i, "video": str(folder / f"{i % VIDEOS:02}.mp4"), "question": f"{i} {QUESTION}"}
        for i in range(VIDEOS * QUESTIONS)
    ]
    results = stillframe.ray.answer(
        ray.data.from_items(rows, override_num_blocks=8),
        workers=2,
        threads=2,
        sampling_params=PARAMS,
        prefix="model_",
        rows_per_task=20,
        on_start=register,
        model=model,
        video_pruning_method="witness",
        video_pruning_rate=0.5,
        **ENGINE,
    ).take_all()

    results.sort(key=lambda row: row["id"])
    assert [{key: row[key] for key in rows[0]} for row in results] == rows
    conversations = [
        [{"role": "user", "content": [{"video": row["video"]}, row["question"]]}] for row in rows
    ]
    expected = stillframe.LLM(model, **ENGINE).chat(conversations, PARAMS, return_exceptions=True)
    assert [(row["model_answer"], row["model_error"]) for row in results] == [
        (None, str(each)) if isinstance(each, Exception) else (each.outputs[0].text, None)
        for each in expected
    ]
    assert sum(row["model_error"] is not None for row in results) == BROKEN * QUESTIONS

    logs = list(tmp_path.glob("*.seen"))
    assert (tmp_path / "killed").exists()
    assert len({log.name.split("-")[0] for log in logs}) == 2
    # Each was encoded once for all its questions, but for those of the task that was lost.
    encodes = Counter(line for log in logs for line in log.read_text().splitlines())
    assert len(encodes) == VIDEOS - BROKEN
    assert 0 < encodes.total() - len(encodes) <= 10


def test_workers_may_ask_for_every_cpu_and_more(cluster, folder, model, tmp_path):
    """No node has the usual four CPUs, and two of the workers leave none for the other stages."""
    import pyarrow.parquet
    import ray.data

    import stillframe.ray

    rows = ray.data.from_items(
        [{"video": str(folder / f"0{i}.mp4"), "question": QUESTION} for i in range(3)]
    )
    answers = stillframe.ray.answer(rows, workers=3, sampling_params=PARAMS, model=model, **ENGINE)
    answers.write_parquet(str(tmp_path))
    assert pyarrow.parquet.read_table(tmp_path)["error"].to_pylist() == [None] * 3


def test_an_empty_dataset_gets_the_columns_of_the_results(cluster):
    import pyarrow
    import ray.data

    import stillframe.ray

    table = pyarrow.table({"video": ["a"], "question": ["b"]})
    results = ["answer", "error", "warnings"]
    for empty, columns in [
        (ray.data.from_items([]), results),
        (ray.data.from_arrow(table.slice(0, 0)), ["video", "question", *results]),
    ]:
        answers = stillframe.ray.answer(empty, workers=1)
        assert (answers.columns(), answers.take_all()) == (columns, [])
    filtered = ray.data.from_arrow(table).filter(lambda _: False)
    answers = stillframe.ray.answer(filtered, workers=1)
    assert answers.columns()[-3:] == results
    assert answers.select_columns(["answer"]).take_all() == []


def test_a_missing_or_taken_column_is_named(cluster):
    import ray.data

    import stillframe.ray

    with pytest.raises(ValueError, match="no column 'video'"):
        stillframe.ray.answer(ray.data.from_items([{"path": "a", "question": "b"}]), workers=1)
    labelled = ray.data.from_items([{"video": "a", "question": "b", "answer": "c"}])
    with pytest.raises(ValueError, match="has the column 'answer'; give a prefix"):
        stillframe.ray.answer(labelled, workers=1)


def test_the_example_captions_a_folder(cluster, folder, model, tmp_path):
    import pyarrow.parquet

    (videos := tmp_path / "videos" / "inner").mkdir(parents=True)
    shutil.copy(folder / "00.mp4", videos / "GOOD.MP4")
    shutil.copy(folder / "25.mp4", videos / "bad.mp4")
    example = ROOT / "examples" / "caption_folder.py"
    command = [sys.executable, example, videos.parent, tmp_path / "out", "--model", model]
    subprocess.run(command, env=os.environ | {"RAY_ADDRESS": cluster.address}, check=True)
    good, bad = pyarrow.parquet.read_table(tmp_path / "out").sort_by("video").to_pylist()
    assert (bool(good["answer"]), good["error"]) == (True, None)
    assert bad["answer"] is None
    assert "bad.mp4" in bad["error"]
