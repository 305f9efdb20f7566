"""Draws events with known answers onto frames of real clips."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import av
from PIL import Image, ImageDraw, ImageFont, ImageStat

FRAMES = 8
WORDS = (
    *("APPLE", "BREAD", "CHAIR", "CLOUD", "DANCE", "EAGLE", "FRUIT", "GHOST", "GRAPE", "HEART"),
    *("HORSE", "HOTEL", "LEMON", "MAGIC", "MONEY", "MUSIC", "NIGHT", "OCEAN", "PIANO", "PIZZA"),
    *("QUEEN", "RADIO", "RIVER", "ROBOT", "SNAKE", "STORM", "SUGAR", "TIGER", "TRAIN", "ZEBRA"),
)
COLOURS = {  # Red is left out, because a faint red would be called pink.
    "green": (20, 190, 40),
    "blue": (20, 60, 235),
    "yellow": (250, 230, 10),
    "purple": (140, 30, 200),
}


@dataclass(frozen=True)
class Style:
    share: int  # Its weight among the videos. Styles that change few frames are cheap to run.
    size: float = 1
    opacity: tuple[float, float] = (1, 1)  # The least and the most.


# This style is too faint for reuse to detect. It shows that limit, and is left out of the scores.
BELOW_THRESHOLD = "below threshold"

STYLES = {
    "brief": Style(3),
    "small": Style(3, size=0.45),
    "faint": Style(3, opacity=(0.08, 0.25)),
    "fading in": Style(1, opacity=(0.2, 0.4)),
    "disappearing": Style(1),
    BELOW_THRESHOLD: Style(1, opacity=(0.03, 0.05)),
}


@dataclass(frozen=True)
class Question:
    task: str
    text: str
    answer_prefix: str  # The model continues this, so a few tokens are enough.
    answer: str
    chance: float  # The accuracy of guessing.


@dataclass(frozen=True)
class Video:
    frames: list[Image.Image]
    questions: list[Question]


def read_windows(clip: Path, count: int) -> list[list[Image.Image]]:
    """Runs of frames a second apart, or closer in a short clip, spread over all of it."""
    with av.open(str(clip)) as container:
        times = sorted(float(p.pts * p.time_base) for p in container.demux(video=0) if p.pts)
    step = min(1.0, times[-1] / FRAMES)
    starts = [(times[-1] - step * FRAMES) * (i + 0.5) / count for i in range(count)]
    wanted = [[start + step * i for i in range(FRAMES)] for start in starts]
    windows: list[list[Image.Image]] = [[] for _ in starts]
    with av.open(str(clip)) as container:
        for frame in container.decode(video=0):
            for window, moments in zip(windows, wanted, strict=True):
                while len(window) < FRAMES and (frame.time or 0) >= moments[len(window)]:
                    window.append(Image.fromarray(frame.to_ndarray(format="rgb24")))
    return windows


def opacities(style: str, rng: random.Random) -> list[float]:
    """The event's opacity in each frame."""
    opacity = rng.uniform(*STYLES[style].opacity)
    if style == "fading in":
        return [opacity * i / (FRAMES - 1) for i in range(FRAMES)]
    moment = rng.randrange(1, FRAMES)
    if style == "disappearing":  # There from the start, and gone well before the end.
        return [float(i <= moment % 3) for i in range(FRAMES)]
    return [opacity * (i == moment) for i in range(FRAMES)]


def draw_word(
    scene: Image.Image, word: str, centre: tuple[float, float], size: float
) -> Image.Image:
    """Draws the word on a card: a white card in a light scene, and a black one in a dark scene."""
    layer = Image.new("RGBA", scene.size)
    pen = ImageDraw.Draw(layer)
    font = ImageFont.truetype("DejaVuSans-Bold.ttf", round(0.075 * size * scene.width))
    left, top, right, bottom = pen.textbbox(centre, word, font, anchor="mm")
    margin = font.size / 3
    card = (left - margin, top - margin, right + margin, bottom + margin)
    is_light = ImageStat.Stat(scene.crop(card).convert("L")).mean[0] > 128
    pen.rectangle(card, "white" if is_light else "black")
    pen.text(centre, word, "black" if is_light else "white", font, anchor="mm")
    return layer


def draw_ball(
    scene: Image.Image, colour: str, centre: tuple[float, float], size: float
) -> Image.Image:
    layer = Image.new("RGBA", scene.size)
    ImageDraw.Draw(layer).circle(centre, 0.09 * size * scene.width, COLOURS[colour])
    return layer


def blend(
    frames: Sequence[Image.Image], layer: Image.Image, amounts: Sequence[float]
) -> list[Image.Image]:
    return [
        Image.blend(
            frame, Image.alpha_composite(frame.convert("RGBA"), layer).convert("RGB"), amount
        )
        for frame, amount in zip(frames, amounts, strict=True)
    ]


def draw_video(window: list[Image.Image], style: str, rng: random.Random) -> Video:
    """Draws a word on one side and a ball on the other, which come and go together."""
    scene = window[0]
    word, colour = rng.choice(WORDS), rng.choice(list(COLOURS))
    word_centre, ball_centre = (
        (scene.width * (side + rng.uniform(-0.06, 0.06)), scene.height * rng.uniform(0.2, 0.8))
        for side in rng.sample([0.25, 0.75], 2)
    )
    amounts = opacities(style, rng)
    frames = blend(window, draw_word(scene, word, word_centre, STYLES[style].size), amounts)
    frames = blend(frames, draw_ball(scene, colour, ball_centre, STYLES[style].size), amounts)
    questions = [
        Question(
            f"word, {style}",
            "What word in capital letters appears in the video?",
            'The word is "',
            word,
            1 / len(WORDS),
        ),
        Question(
            f"colour, {style}",
            "What color is the circle that appears in the video?",
            "The circle is",
            colour,
            1 / len(COLOURS),
        ),
    ]
    if style == "disappearing":
        # A second word stays, so that only a model that sees the first one go can tell them apart.
        other = rng.choice([w for w in WORDS if w != word])
        centre = (
            word_centre[0],
            (word_centre[1] + scene.height * 0.4) % (scene.height * 0.8) + scene.height * 0.1,
        )
        frames = blend(frames, draw_word(scene, other, centre, 1), [1] * FRAMES)
        questions[0] = Question(
            "word, disappearing",
            "Which word is still visible in the last frame of the video?",
            'The word in the last frame is "',
            other,
            0.5,
        )
    return Video(frames, questions)
