"""Drawn colours, encoded by the standards' own formulas, beside what `inspect` saves."""

import numpy as np
import pytest

from tests.media.driver import RefusedError, difference
from tests.media.kinds import X264, X265

COLOURS = np.array([(48, 200, 96), (200, 60, 50), (60, 90, 180), (128, 128, 128), (30, 30, 30)])
LUMA = {"bt709": (0.2126, 0.0722), "smpte170m": (0.299, 0.114), "bt2020nc": (0.2627, 0.0593)}
PRIMARIES = {  # x and y of red, green and blue.
    "bt709": [(0.64, 0.33), (0.30, 0.60), (0.15, 0.06)],
    "bt2020": [(0.708, 0.292), (0.170, 0.797), (0.131, 0.046)],
    "smpte432": [(0.680, 0.320), (0.265, 0.690), (0.150, 0.060)],  # Display P3
}
PAPER_WHITE = 203  # Nits.


def to_xyz(primaries):
    columns = np.array([(x / y, 1, (1 - x - y) / y) for x, y in PRIMARIES[primaries]]).T
    return columns * np.linalg.solve(columns, np.array([0.3127, 0.3290, 0.3583]) / 0.3290)


def light_of(colours, primaries):
    """What a BT.709 screen gives off for these bytes, in other primaries. White is 1."""
    return (colours / 255) ** 2.4 @ (np.linalg.inv(to_xyz(primaries)) @ to_xyz("bt709")).T


def pq(light):
    power = (light * PAPER_WHITE / 10000) ** (2610 / 16384)
    return ((3424 + 77216 * power) / (4096 + 76544 * power)) ** (2523 / 32)


def hlg(light):
    shown = light * PAPER_WHITE / 1000
    scene = shown * (shown @ to_xyz("bt2020")[1])[:, None] ** (-0.2 / 1.2)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


@pytest.fixture
def shown(inspect, make, tmp_path):
    """Encodes a band for each signal of [0, 1], and gives the colour that each then has."""

    def shown(
        signals, matrix, tags, full=False, size=(56, 140), name="a.mp4", depth=10, codec=None
    ):
        red, blue = LUMA[matrix]
        y = signals @ (red, 1 - red - blue, blue)
        u, v = (signals[:, 2] - y) / (2 - 2 * blue), (signals[:, 0] - y) / (2 - 2 * red)
        unit, top = 1 << (depth - 8), (1 << depth) - 1
        levels = [y * top, *(c * top + 128 * unit for c in (u, v))]
        if not full:
            levels = [(16 + 219 * y) * unit, *((128 + 224 * c) * unit for c in (u, v))]
        bands = np.arange(size[1]) * len(signals) // size[1]
        planes = [np.repeat(plane[bands, None], size[0], axis=1) for plane in levels]
        samples = np.concatenate([planes[0].ravel(), *(c[::2, ::2].ravel() for c in planes[1:])])
        (raw := tmp_path / "a.yuv").write_bytes(
            samples.round().astype(f"u{unit // 4 + 1}").tobytes()
        )
        pixel_format = "yuv420p" if depth == 8 else "yuv420p10le"
        source = f"-f rawvideo -pix_fmt {pixel_format} -s {size[0]}x{size[1]} -i {raw}"
        if codec:  # The tags are then the container's alone.
            untagged = make("untagged.mkv", codec, source)
            report = inspect(make(name, f"-c copy {tags}", f"-i {untagged}"))
        else:
            # From FFmpeg 7, samples are converted unless the input has the same tags.
            report = inspect(make(name, f"{X264} -qp 1 {tags}", f"{tags} {source}"))
        assert report["warnings"] == []
        picture = report["pictures"][0]
        middles = (np.arange(len(signals)) + 0.5) * len(picture) / len(signals)
        return picture[middles.astype(int), picture.shape[1] // 2].astype(int)

    return shown


@pytest.mark.parametrize("depth", [8, 10])
@pytest.mark.parametrize("colour_range", ["tv", "pc"])
@pytest.mark.parametrize("matrix", LUMA)
def test_matrix_and_range(shown, matrix, colour_range, depth):
    tags = f"-colorspace {matrix} -color_range {colour_range}"
    ours = shown(COLOURS / 255, matrix, tags, full=colour_range == "pc", depth=depth)
    assert difference(ours, COLOURS).max() <= 3


@pytest.mark.parametrize(
    ("size", "matrix"),
    [
        ((720, 576), "smpte170m"),
        ((360, 640), "smpte170m"),
        ((1280, 540), "bt709"),
        ((720, 1280), "bt709"),
    ],
    ids=str,
)
def test_without_tags_the_size_tells_the_matrix(shown, size, matrix):
    assert difference(shown(COLOURS / 255, matrix, "", size=size, depth=8), COLOURS).max() <= 3


@pytest.mark.parametrize("primaries", ["bt2020", "smpte432"])
def test_wide_primaries(shown, primaries):
    signals = light_of(COLOURS, primaries) ** (1 / 2.4)
    assert difference(signals * 255, COLOURS).max() > 20
    ours = shown(signals, "bt709", f"-colorspace bt709 -color_primaries {primaries}")
    assert difference(ours, COLOURS).max() <= 4


HDR = pytest.mark.parametrize(("transfer", "curve"), [("smpte2084", pq), ("arib-std-b67", hlg)])
WIDE = "-colorspace bt2020nc -color_primaries bt2020"


@HDR
@pytest.mark.parametrize(("name", "size"), [("a.mp4", (56, 140)), ("a.mkv", (840, 1400))], ids=str)
def test_hdr_keeps_ordinary_colours(shown, transfer, curve, name, size):
    colours = COLOURS * 0.9  # All under half of white, where the curve starts to bend.
    signals = curve(light_of(colours, "bt2020"))
    assert difference(signals * 255, colours).max() > 30
    ours = shown(signals, "bt2020nc", f"{WIDE} -color_trc {transfer}", name=name, size=size)
    assert difference(ours, colours).max() <= 5


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("codec", [f"{X265}:qp=1", "-c:v libaom-av1 -crf 1"], ids=["hevc", "av1"])
def test_hdr_that_only_the_container_states(shown, codec, name):
    signals = pq(light_of(COLOURS * 0.9, "bt2020"))
    tags = f"{WIDE} -color_trc smpte2084 -color_range pc"
    ours = shown(signals, "bt2020nc", tags, full=True, name=name, codec=codec)
    assert difference(ours, COLOURS * 0.9).max() <= 5


@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
def test_a_matrix_that_only_the_container_states(shown, codec):
    options = {
        "name": "a.webm",
        "depth": 8,
        "codec": f"-c:v {codec} -qmin 0 -qmax 1 -crf 1 -b:v 9M",
    }
    ours = shown(COLOURS / 255, "bt709", "-colorspace bt709", **options)
    assert difference(ours, COLOURS).max() <= 3


def test_linear_light(shown):
    ours = shown(light_of(COLOURS[:4], "bt709"), "bt709", "-colorspace bt709 -color_trc linear")
    assert difference(ours, COLOURS[:4]).max() <= 4


@pytest.mark.parametrize(("matrix", "code"), [("ycgco", 8), ("ictcp", 14)])
def test_a_matrix_that_cannot_be_undone_is_refused(media, make, matrix, code):
    tag = f"-bsf:v h264_metadata=matrix_coefficients={code}"
    with pytest.raises(RefusedError, match=f"its colours are stored as {matrix}"):
        media("probe", make("a.mp4", f"{X264} -frames:v 1 {tag}"))


@HDR
def test_hdr_highlights_are_bent_and_not_clipped(shown, transfer, curve):
    nits = np.array([100, 203, 400, 650, 1000])
    greys = np.repeat(nits[:, None] / PAPER_WHITE, 3, axis=1)
    ours = shown(curve(greys), "bt2020nc", f"{WIDE} -color_trc {transfer}")
    assert np.ptp(ours, axis=1).max() <= 2
    assert (np.diff(ours[:, 1]) > 0).all()
    assert 220 < ours[1, 1] < 235
    assert ours[-1, 1] >= 253


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mov", "-c:v prores_ks -profile:v 4444"),
        ("a.mov", "-c:v qtrle"),
        ("a.avi", "-c:v png"),
        ("a.avi", "-c:v utvideo"),
        ("a.mov", "-c:v png -color_primaries smpte432"),
        ("a.webm", "-c:v libvpx-vp9 -pix_fmt yuva420p"),
        ("a.webm", "-c:v libvpx -pix_fmt yuva420p -auto-alt-ref 0"),
    ],
)
@pytest.mark.parametrize("opacity", [0, 0.5])
def test_transparency_goes_over_white(inspect, make, name, options, opacity):
    source = f"-f lavfi -i color=0x404040@{opacity}:s=56x56:d=0.2,format=rgba"
    pictures = inspect(make(name, options, source))["pictures"]
    assert np.abs(pictures - (255 - opacity * (255 - 0x40))).max() <= 3


def test_the_unused_byte_of_a_screen_recording_is_no_transparency(inspect, make):
    file = make("a.avi", "-c:v rawvideo", "-f lavfi -i color=0x30C860@0:s=56x56:d=0.2,format=bgra")
    assert (inspect(file)["pictures"] == (0x30, 0xC8, 0x60)).all()
