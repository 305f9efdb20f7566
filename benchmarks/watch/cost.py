"""What an hour of a fixed camera costs beside a peer, and whether memory grows over ten."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common.arguments import CORES
from benchmarks.common.inputs import default_model_folder
from benchmarks.common.report import GOAL_COLUMNS, TIMES, number, print_table, progress
from benchmarks.peers.install import PEERS
from benchmarks.peers.process import Peer
from benchmarks.speed import PEER_FILES
from benchmarks.speed.engine import stillframe
from benchmarks.watch.clips import VISIT, Clips
from benchmarks.watch.running import process_cpu_seconds, run_for_cpu_time, watch
from tests.support.command import PROGRAM
from tests.support.server import resident_bytes

QUESTION = "Is there a person?"
PEER = "OpenVINO"  # The fastest to a first token: see `speed`.
PEER_FRAMES = 20
VISITS_AN_HOUR = 12


def peer_cpu_seconds(clip: Path) -> float:
    """What the peer takes to answer about one frame that is already decoded and resized."""
    model = default_model_folder(PEER_FILES)
    with tempfile.TemporaryDirectory() as scratch:
        with stillframe(model, clip, CORES) as ours:
            prompt = ours.prompt(1, Path(scratch))
        with Peer(PEERS[PEER](model), CORES) as peer:
            progress(f"{PEER} {peer.call('warm_up', prompt)}")
            before = process_cpu_seconds(peer.process.pid)
            for _ in range(PEER_FRAMES):
                peer.call("first_token", prompt)
            return (process_cpu_seconds(peer.process.pid) - before) / PEER_FRAMES


def hour(clips: Clips, _: argparse.Namespace) -> None:
    sample, clip = clips["camera-5-minutes"], clips["camera-hour"]
    long_gop = clips["camera-hour-long-gop"]
    per_frame = peer_cpu_seconds(sample)
    decode = ("ffmpeg", "-v", "error", "-threads", 1, "-i", sample, "-f", "null", "-")
    decoding = VISITS_AN_HOUR * run_for_cpu_time(*decode)[1]
    ours, ours_long = watch(clip, [QUESTION]), watch(long_gop, [QUESTION])
    # With no question only the gate runs. A run of one second gives what loading the model adds.
    gate = watch(clip, []).cpu_seconds - watch(clip, [], "--end", 1).cpu_seconds
    for each in (ours, ours_long):
        progress(json.dumps(each.summary))
        if len(each.spans(QUESTION)) != VISITS_AN_HOUR:
            sys.exit(f"the watch is wrong, so its cost means nothing: {each.spans(QUESTION)}")

    frames, moving = ours.summary["frames"], VISITS_AN_HOUR * (VISIT[1] - VISIT[0])
    every_frame, gated = decoding + frames * per_frame, gate + moving * per_frame
    print(f"{PEER} takes {number(per_frame)} s for a frame, and its rows are extrapolated.\n")
    print_table(
        ["", "Frames asked about", "Seconds of CPU", "Of which decoding and the gate"],
        [
            ("Stillframe", ours.summary["frames_encoded"], number(ours.cpu_seconds), number(gate)),
            (
                "Stillframe, a keyframe every 10 s",
                *(ours_long.summary["frames_encoded"], number(ours_long.cpu_seconds), ""),
            ),
            (f"{PEER}, every second", frames, number(every_frame), number(decoding)),
            (f"{PEER}, behind our gate", moving, number(gated), number(gate)),
        ],
    )
    print_table(
        GOAL_COLUMNS,
        [
            (f"Less CPU than {name}", f"{number(seconds / ours.cpu_seconds)}{TIMES}", goal)
            for name, seconds, goal in (
                (f"{PEER}, every second", every_frame, f"60{TIMES}"),
                (f"{PEER}, behind our gate", gated, f"5{TIMES}"),
            )
        ],
    )


def ten_hours(clips: Clips, _: argparse.Namespace) -> None:
    """Pipes the camera's clip in, and reads the memory after the last visit of each hour."""
    source = ["-stream_loop", 10 * VISITS_AN_HOUR - 1, "-i", clips["camera-5-minutes"]]
    send = ["ffmpeg", "-v", "error", *map(str, source), "-c", "copy", "-f", "mpegts", "-"]
    command = [str(PROGRAM), "watch", "-", "--when", QUESTION, "--json"]
    rows = []
    ends = 0
    start = time.perf_counter()
    with (
        subprocess.Popen(send, stdout=subprocess.PIPE) as sender,
        subprocess.Popen(command, stdin=sender.stdout, stdout=subprocess.PIPE) as watcher,
    ):
        for line in watcher.stdout or []:
            if json.loads(line)["event"] != "end":
                continue
            ends += 1
            if ends % VISITS_AN_HOUR == 0:
                now, peak = (resident_bytes(watcher.pid, f) / 1e6 for f in ("VmRSS", "VmHWM"))
                rows.append((ends // VISITS_AN_HOUR, f"{now:.1f} MB", f"{peak:.1f} MB"))
    print(f"{ends} events in {time.perf_counter() - start:.0f} s\n")
    print_table(["Hour", "Resident", "Peak so far"], rows)
