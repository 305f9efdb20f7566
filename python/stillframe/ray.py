"""A stage for Ray Data, with one engine to a worker. It needs `pip install stillframe[ray]`."""

import itertools
import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from stillframe import LLM, RequestOutput, SamplingParams

try:
    import pyarrow as pa
    import ray.data
except ModuleNotFoundError as missing:
    missing.add_note("stillframe.ray needs the extra: pip install 'stillframe[ray]'")
    raise

_RESULT = pa.schema(
    {"answer": pa.string(), "error": pa.string(), "warnings": pa.list_(pa.string())}
)

# A row that kills the process would otherwise be tried for ever.
_TRIES_OF_A_TASK = 4
# Enough to fill the decoder's steps, and few enough that each stays cached for its next question.
_VIDEOS_AT_ONCE = 4
_DEFAULT_THREADS = 4


def answer(
    dataset: ray.data.Dataset,
    *,
    workers: int,
    threads: int | None = None,
    gpus: float = 0,
    media_column: str = "video",
    question_column: str = "question",
    prefix: str = "",
    sampling_params: SamplingParams | None = None,
    rows_per_task: int = 32,
    on_start: Callable[[], object] | None = None,
    **engine_args: Any,
) -> ray.data.Dataset:
    """Adds the columns `answer`, `error` and `warnings` to each row, each after `prefix`.

    `media_column` holds a video or an image: a path that every node can read, a URL or bytes. The
    questions about one go to one task. `threads` and `gpus` are for each worker, and `engine_args`
    are those of `LLM`. `on_start` runs in each worker first, to register a pruner for instance.
    The order of the rows is not kept. `threads` is 4 by default, or less if no node has 4 CPUs.
    """
    rows = dataset.materialize()
    if (count := rows.count()) == 0:
        return _without_rows(rows, prefix)
    for column in (media_column, question_column):
        if column not in rows.columns():
            raise ValueError(f"the dataset has no column '{column}'; it has {rows.columns()}")
    if taken := {prefix + name for name in _RESULT.names}.intersection(rows.columns()):
        raise ValueError(f"the dataset already has the column '{min(taken)}'; give a prefix")

    # Sorting keeps the rows of one video in one block. It runs now, before the workers take CPUs.
    blocks = max(workers, math.ceil(count / rows_per_task))
    tasks = rows.repartition(blocks).sort(media_column).materialize()
    node_cpus = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]
    if threads is None:
        threads = min(_DEFAULT_THREADS, max(node_cpus) or _DEFAULT_THREADS)
    params = sampling_params or SamplingParams(temperature=0, max_tokens=256)
    engine_args = {"threads": threads, "use_tqdm_on_load": False, **engine_args}
    with warnings.catch_warnings():  # Ray offers no other way to limit the retries.
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
        answers = tasks.map_batches(
            _Worker,
            fn_constructor_args=(
                [media_column, question_column],
                prefix,
                params,
                on_start,
                engine_args,
            ),
            batch_format="pyarrow",
            batch_size=None,
            compute=ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=1),
            num_cpus=threads,
            num_gpus=gpus,
            max_task_retries=_TRIES_OF_A_TASK - 1,
        )
    # With no CPU left, a later stage could not start, and the workers would wait for it to take
    # their output. So they finish first, and give their CPUs back.
    return answers.materialize() if workers * threads >= sum(node_cpus) else answers


def _without_rows(empty: ray.data.Dataset, prefix: str) -> ray.data.Dataset:
    """An empty dataset with the input's columns, if those are known, and the results'."""
    schema = empty.schema()
    known = zip(schema.names, schema.types, strict=True) if schema else ()
    columns = {name: kind if isinstance(kind, pa.DataType) else pa.null() for name, kind in known}
    results = {prefix + field.name: field.type for field in _RESULT}
    return ray.data.from_arrow(pa.schema(columns | results).empty_table())


class _Worker:
    def __init__(
        self,
        columns: list[str],
        prefix: str,
        params: SamplingParams,
        on_start: Callable[[], object] | None,
        engine_args: Mapping[str, Any],
    ) -> None:
        if on_start:
            on_start()
        self._columns, self._prefix, self._params = columns, prefix, params
        self._llm = LLM(**engine_args)

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = zip(*(table[column].to_pylist() for column in self._columns), strict=True)
        groups = [list(group) for _, group in itertools.groupby(rows, key=lambda row: row[0])]
        with ThreadPoolExecutor(_VIDEOS_AT_ONCE) as threads:
            outputs = itertools.chain.from_iterable(threads.map(self._answer_group, groups))
            results = pa.Table.from_pylist([_to_row(output) for output in outputs], _RESULT)
        for name in _RESULT.names:
            table = table.append_column(self._prefix + name, results[name])
        return table

    def _answer_group(self, rows: list[tuple[Any, Any]]) -> list[RequestOutput | Exception]:
        """Asks the first question alone, so that the others find the video's work in the caches."""
        return [*self._chat(rows[:1]), *self._chat(rows[1:])]

    def _chat(self, rows: Iterable[tuple[Any, Any]]) -> Iterable[RequestOutput | Exception]:
        conversations = [
            [{"role": "user", "content": [{"video": media}, {"type": "text", "text": question}]}]
            for media, question in rows
        ]
        return self._llm.chat(conversations, self._params, use_tqdm=False, return_exceptions=True)


def _to_row(output: RequestOutput | Exception) -> dict[str, Any]:
    if isinstance(output, Exception):
        return {"error": str(output) or repr(output), "warnings": []}
    return {"answer": output.outputs[0].text, "warnings": output.stillframe["warnings"]}
