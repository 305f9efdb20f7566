"""The clips that are composed from real ones. They are kept in build/clips/watch."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import BUILD
from benchmarks.common.inputs import ffmpeg
from benchmarks.common.report import progress

PEOPLE = "one-by-one-person-detection.mp4"
CARS = "car-detection.mp4"
BOTTLES = "bottle-detection.mp4"
FONT = "/usr/share/fonts/truetype/dejavu/DejaVuSansMono.ttf"

DARK = "lutrgb=r=val/5:g=val/5:b=val/5, format=yuv420p, noise=alls=6:allf=t"
NOISY = "noise=alls=30:allf=t"
CLOCK = (
    f"drawtext=fontfile={FONT}:text='%{{pts\\:gmtime\\:1767225600}}':x=24:y=20:fontsize=28"
    ":fontcolor=white:borderw=2"
)
CODING = ("-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p", "-an")

# In the camera's clips, someone comes to the table and leaves again, in these seconds of PEOPLE.
VISIT = (6, 21)
ENTRY = 0.6  # How long after the start of a visit the visitor's head is in view.

Arguments = tuple[object, ...]
Visits = dict[str, list[tuple[int, int]]]  # For each picture, when it comes and goes.

ANIMALS: Visits = {
    "chelsea.png": [(4, 10), (44, 47)],
    "phone-dog-1080p.mp4": [(14, 20), (36, 40)],
    "cockatoo.mp4": [(24, 30), (52, 54)],
}
SIGHTS: Visits = {
    "waterfall-exif6.jpg": [(3, 7)],
    "friday.mp4": [(11, 15)],
    "text.png": [(19, 23)],
}
THINGS: Visits = {
    "sign-book.mkv": [(2, 5)],
    "coffee.png": [(8, 11)],
    "astronaut.png": [(14, 17)],
    "flower.mp4": [(20, 23)],
}


class Clips:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.recipes: dict[str, Callable[[], Arguments]] = {
            "people-dark": partial(self.filtered, PEOPLE, DARK),
            "people-noisy": partial(self.filtered, PEOPLE, NOISY),
            "people-small": partial(self.small, PEOPLE),
            "animals-outdoors": partial(self.visitors, CARS, ANIMALS, "hflip"),
            "sights": partial(self.visitors, CARS, SIGHTS, "null"),
            "sights-dark": partial(self.visitors, CARS, SIGHTS, DARK),
            "animals": partial(self.visitors, PEOPLE, ANIMALS, "null"),
            "things": partial(self.visitors, BOTTLES, THINGS, "null"),
            "things-dark": partial(self.visitors, BOTTLES, THINGS, DARK),
            "animals-dark": partial(self.visitors, PEOPLE, ANIMALS, DARK),
            "cars-dark": partial(self.filtered, CARS, DARK),
            "cars-small": partial(self.small, CARS),
            "cars-40-times": partial(self.looped, CARS, 40),
            "camera-5-minutes": partial(self.camera, 300, 2),
            "camera-5-minutes-long-gop": partial(self.camera, 300, 10),
            "camera-hour": partial(self.looped, "camera-5-minutes", 12),
            "camera-hour-long-gop": partial(self.looped, "camera-5-minutes-long-gop", 12),
        }

    def __getitem__(self, name: str) -> Path:
        if name not in self.recipes:
            if not (self.folder / name).exists():
                sys.exit(f"{self.folder / name}: no such file")
            return self.folder / name
        clip = BUILD / "clips" / "watch" / f"{name}.mp4"
        if not clip.exists():
            arguments = self.recipes[name]()
            progress(f"composing {clip}")
            clip.parent.mkdir(parents=True, exist_ok=True)
            ffmpeg(*arguments, output=clip.with_suffix(".part.mp4")).rename(clip)
        return clip

    def filtered(self, name: str, graph: str) -> Arguments:
        return ("-i", self[name], "-vf", graph, *CODING)

    def looped(self, name: str, times: int) -> Arguments:
        return ("-stream_loop", times - 1, "-i", self[name], "-c:v", "copy", "-an")

    def small(self, name: str) -> Arguments:
        """The clip at a third of the size, within its own first frame."""
        graph = """split [a][b]; [a] trim=end_frame=1, scale=1280:720 [scene];
            [b] scale=426:240 [inset]; [scene] loop=-1:1, setpts=N/FRAME_RATE/TB [still];
            [still][inset] overlay=100:400:shortest=1"""
        return ("-i", self[name], "-filter_complex", graph, *CODING)

    def visitors(self, scene: str, visits: Visits, last_filter: str) -> Arguments:
        """Pictures drift across the first frame of a scene."""
        seconds = 4 + max(end for times in visits.values() for _, end in times)
        inputs: list[object] = ["-i", self[scene]]
        graph = "[0] trim=end_frame=1, scale=768:432, loop=-1:1, setpts=N/FRAME_RATE/TB"
        graph += f", trim=0:{seconds}"
        for index, (name, times) in enumerate(visits.items(), 1):
            inputs += ["-i", self[name]]
            shown = "+".join(f"gte(t,{start})*lt(t,{end})" for start, end in times)
            graph += f""" [under{index}]; [{index}] trim=end_frame=1, scale=-2:190 [over{index}];
                [under{index}][over{index}] overlay=x=40+mod(30*t\\,360):y=230:enable='{shown}'"""
        return (*inputs, "-filter_complex", f"{graph}, {last_filter}", *CODING)

    def camera(self, seconds: int, keyframe_seconds: int) -> Arguments:
        """Noisy 720p as an IP camera codes it, with a clock, changing daylight and one visit.

        The visit is in the middle, and takes 5% of five minutes. The clip loops without a seam.
        """
        start, end = VISIT
        still = (seconds - (end - start)) / 2
        daylight = f"eq=eval=frame:contrast=1+0.1*sin(2*PI*t/{seconds})"
        daylight += f":brightness=0.05*sin(2*PI*t/{seconds})"
        graph = f"""trim={start}:{end}, setpts=PTS-STARTPTS, fps=25, scale=1280:720,
            tpad=start_mode=clone:stop_mode=clone:start_duration={still}:stop_duration={still},
            {daylight}, noise=alls=12:allf=t, {CLOCK}"""
        rate = ("-b:v", "2M", "-maxrate", "2M", "-bufsize", "4M")
        gop = ("-g", 25 * keyframe_seconds, "-sc_threshold", 0, "-bf", 0)
        return ("-i", self[PEOPLE], "-vf", graph, "-t", seconds, *CODING, *rate, *gop)
