"""The colour, crop and orientation that an image file states."""

import itertools
import struct
import subprocess

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from tests.media.driver import RefusedError, difference
from tests.media.image_files import (
    box,
    encoded,
    gradient,
    nclx,
    png,
    png_chunk,
    tiff,
    tiff_of,
    with_properties,
)
from tests.media.test_colours import COLOURS, hlg, pq, to_xyz
from tests.support.debian import require_debian

PICTURE = gradient()
PIXELS = np.asarray(PICTURE)
CODES = {"bt709": 1, "bt2020": 9, "smpte432": 12}  # Of H.273.


@pytest.fixture
def shown(media, tmp_path):
    def shown(content):
        (file := tmp_path / "image").write_bytes(content)
        reply = media("image", file)
        assert (reply["picture_sizes"], reply["warnings"]) == ([reply["size"]], [])
        return reply["pictures"][0]

    return shown


@pytest.fixture
def encode(tmp_path):
    def encode(picture, kind):
        if kind == "avif":
            return encoded(picture, "AVIF", quality=100, subsampling="4:4:4", speed=10)
        picture.save(source := tmp_path / "source.png")
        require_debian("heif-enc")
        command = ["heif-enc", "-q", "95", source, "-o", file := tmp_path / "a.heic"]
        subprocess.run(command, check=True, capture_output=True)
        return file.read_bytes()

    return encode


def bands(signals, dtype=np.uint8):
    """A band of 16 rows for each colour of [0, 1]."""
    levels = (signals * np.iinfo(dtype).max).round().astype(dtype)
    return np.repeat(np.repeat(levels[:, None], 16, axis=0), 64, axis=1)


def srgb_to_light(levels):
    signal = levels / 255
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def srgb_curve(light):
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def in_primaries(light, primaries):
    return light @ (np.linalg.inv(to_xyz(primaries)) @ to_xyz("bt709")).T


@pytest.mark.parametrize("kind", ["png", "avif", "heic"])
@pytest.mark.parametrize(
    ("primaries", "transfer", "curve", "is_video"),
    [
        ("bt2020", 16, pq, True),
        ("bt2020", 18, hlg, True),
        ("bt2020", 14, lambda light: light ** (1 / 2.4), True),
        ("smpte432", 13, srgb_curve, False),
        ("bt2020", 13, srgb_curve, False),
        ("bt709", 5, lambda light: light ** (1 / 2.8), False),
    ],
)
def test_colour_codes(shown, encode, kind, primaries, transfer, curve, is_video):
    colours = COLOURS * 0.9  # All under half of white, where HDR starts to be bent.
    light = (colours / 255) ** 2.4 if is_video else srgb_to_light(colours)
    signals = curve(in_primaries(light, primaries))
    assert difference(signals * 255, colours).max() > 15
    if kind == "png":
        content = png(bands(signals, np.uint16), cICP=bytes([CODES[primaries], transfer, 0, 1]))
    else:
        plain = encode(Image.fromarray(bands(signals)), kind)
        content = with_properties(plain, nclx(CODES[primaries], transfer))
    errors = difference(shown(content)[8::16, 32], colours)
    # A dark channel beside a bright one magnifies any rounding, so the largest error says little.
    assert errors.mean() < (1 if kind == "png" else 3)


@pytest.mark.parametrize("transfer", ["smpte2084", "arib-std-b67"])
def test_an_hdr_still_looks_like_its_video(shown, media, make, transfer):
    source = "-f lavfi -i color=0x907050:s=64x64:d=0.04,pad=128:64:color=0xb0b0b8"
    options = (
        "-c:v libaom-av1 -cpu-used 8 -crf 1 -pix_fmt yuv420p10le -color_range tv "
        f"-color_primaries bt2020 -color_trc {transfer} -colorspace bt2020nc"
    )
    [frame] = media("video", make("a.mp4", options, source))["pictures"]
    still = make("a.avif", options, source).read_bytes()
    stated_only_by_the_codec = still.replace(b"colr", b"free")
    for content in (still, stated_only_by_the_codec):
        assert difference(shown(content)[32, 32::64], frame[32, 32::64]).max() <= 3


def test_hdr_that_only_the_hevc_stream_states(shown, tmp_path):
    colours = COLOURS * 0.9
    picture = Image.fromarray(bands(pq(in_primaries((colours / 255) ** 2.4, "bt2020"))))
    picture.save(source := tmp_path / "a.png")
    flags = ["-q", "95", "-p", "x265:colorprim=bt2020", "-p", "x265:transfer=smpte2084"]
    file = tmp_path / "a.heic"
    require_debian("heif-enc")
    subprocess.run(["heif-enc", *flags, source, "-o", file], check=True, capture_output=True)
    ours = shown(file.read_bytes().replace(b"colr", b"free"))
    assert difference(ours[8::16, 32], colours).mean() < 4


def test_a_large_hdr_still_keeps_its_rows_and_its_transparency(shown):
    greys = np.linspace(20, 170, 700)
    samples = np.full((700, 800, 4), 65535, np.uint16)
    samples[..., :3] = (pq((greys / 255) ** 2.4) * 65535)[:, None, None]
    samples[:, 0, 3] = 0
    ours = shown(png(samples, cICP=bytes([9, 16, 0, 1])))
    assert (ours[:, 0] == 255).all()
    assert difference(ours[:, -1, 1], greys.round()).max() <= 1


def test_a_png_in_the_range_of_video(shown):
    samples = (16 + PIXELS * (219 / 255)).round().astype(np.uint8)
    assert difference(shown(png(samples, cICP=bytes([1, 13, 0, 0]))), PIXELS).max() <= 1


def test_unknown_colour_codes_are_refused(shown, encode):
    for content, cause in [
        (png(PIXELS, cICP=bytes([1, 9, 0, 1])), "transfer characteristics 9"),
        (png(PIXELS, cICP=bytes([200, 13, 0, 1])), "colour primaries 200"),
        (with_properties(encode(PICTURE, "avif"), nclx(9, 16, matrix=14)), "colour matrix 14"),
    ]:
        with pytest.raises(RefusedError, match=f"{cause} of H.273.* is not supported"):
            shown(content)


def fixed_point(*numbers):
    return b"".join(struct.pack(">I", round(number * 100_000)) for number in numbers)


def test_gamma_and_chromaticities_of_a_png(shown):
    light = in_primaries(srgb_to_light(PIXELS), "smpte432")
    display_p3 = fixed_point(0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
    content = png((light * 65535).round().astype(np.uint16), gAMA=fixed_point(1), cHRM=display_p3)
    assert difference(shown(content), PIXELS).max() <= 2


def test_a_png_that_says_srgb_is_left_as_it_is(shown):
    usual = fixed_point(0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
    assert (shown(png(PIXELS, gAMA=fixed_point(1 / 2.2), cHRM=usual)) == PIXELS).all()
    assert (shown(png(PIXELS, sRGB=b"\0", cICP=bytes([1, 13, 0, 1]))) == PIXELS).all()


def linear_profile(space):
    """Pillow's sRGB profile, with a gamma of 1."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    curve = profile.index(b"para")
    profile[curve : curve + 16] = b"para" + bytes(8) + struct.pack(">I", 1 << 16)
    profile[16:20] = space
    return bytes(profile.replace(b"rTRC", b"kTRC") if space == b"GRAY" else profile)


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_a_profile_applies_once_and_at_full_depth(shown, dtype):
    samples = (srgb_to_light(PIXELS) * (65535 if dtype == np.uint16 else 1)).astype(dtype)
    content = tiff_of(samples, photometric=2, profile=linear_profile(b"RGB "))
    assert difference(shown(content), PIXELS).max() <= 2


def test_a_grey_profile(shown):
    samples = (srgb_to_light(PIXELS[..., 2:]) * 65535).astype(np.uint16)
    content = tiff_of(samples, photometric=1, profile=linear_profile(b"GRAY"))
    assert difference(shown(content), PIXELS[..., [2, 2, 2]]).max() <= 2


def test_a_broken_grey_profile_is_passed_over(shown):
    content = tiff_of(PIXELS[..., :1], photometric=1, profile=bytes(16) + b"GRAY" + bytes(200))
    assert (shown(content) == PIXELS[..., :1]).all()


def test_a_photo_with_a_gain_map_gives_its_sdr_picture(media, tmp_path):
    xmp = b'<x xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0"/>'
    gain_map = Image.new("L", (24, 16), 255)
    PICTURE.save(file := tmp_path / "a.mpo", save_all=True, append_images=[gain_map], xmp=xmp)
    reply = media("image", file)
    assert reply["warnings"] == []
    assert difference(reply["pictures"][0], Image.open(file)).max() <= 1


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "tiff_adobe_deflate", "jpeg"])
def test_ycbcr_tiff(shown, compression):
    content = encoded(PICTURE.convert("YCbCr"), "TIFF", compression=compression)
    assert difference(shown(content), PIXELS).mean() < 2


@pytest.mark.parametrize(
    ("orientation", "upright"), [(1, PIXELS), (3, PIXELS[::-1, ::-1]), (6, np.rot90(PIXELS, -1))]
)
def test_subsampled_ycbcr_tiff(shown, orientation, upright):
    pairs = np.asarray(PICTURE.convert("YCbCr")).reshape(-1, 6)[:, [0, 3, 1, 2]]
    tags = {"bits": [8] * 3, "samples": 3, "subsampling": [2, 1], "orientation": orientation}
    content = tiff([pairs.tobytes()], width=96, height=64, photometric=6, **tags)
    assert difference(shown(content), upright).mean() < 2


def test_old_style_jpeg_tiff(shown):
    tags = {"bits": [8] * 3, "samples": 3, "photometric": 6, "compression": 6}
    content = tiff([encoded(PICTURE, "JPEG", quality=95)], width=96, height=64, **tags)
    assert difference(shown(content), PIXELS).mean() < 2.5


@pytest.mark.parametrize(("lines_per_inch", "rows"), [(98, 2), (196, 1)])
def test_a_fax_has_the_shape_of_its_page(shown, lines_per_inch, rows):
    page = PICTURE.convert("1")
    content = encoded(page, "TIFF", compression="group3", dpi=(204, lines_per_inch))
    assert difference(shown(content), np.repeat(page.convert("RGB"), rows, axis=0)).max() == 0


def test_lab_tiff_has_the_white_d50(shown):
    assert difference(shown(encoded(PICTURE.convert("LAB"), "TIFF")), PIXELS).mean() < 3


ALPHA = np.broadcast_to(np.linspace(0, 255, 96).astype(np.uint8)[:, None], (64, 96, 1))
GREY = PIXELS[..., 1:2]


def over_white(colours):
    return np.broadcast_to((255 + (colours - 255.0) * ALPHA / 255).round(), PIXELS.shape)


def with_alpha(colours, premultiplied=False):
    scale = ALPHA / 255 if premultiplied else 1
    return np.dstack([(colours * scale).round().astype(np.uint8), ALPHA])


TIFFS = {
    "white is zero": (255 - GREY, 0, {}, GREY.repeat(3, 2)),
    "planes": (PIXELS, 2, {"planar": 2}, PIXELS),
    "planes in tiles": (PIXELS, 2, {"planar": 2, "tile_width": 96, "tile_height": 64}, PIXELS),
    "planes of grey": (with_alpha(GREY), 1, {"planar": 2, "extra_samples": 2}, over_white(GREY)),
    "premultiplied": (with_alpha(PIXELS, True), 2, {"extra_samples": 1}, over_white(PIXELS)),
    "deep alpha": (
        with_alpha(PIXELS) * np.uint16(257),
        2,
        {"extra_samples": 2},
        over_white(PIXELS),
    ),
    "undeclared alpha": (with_alpha(PIXELS), 2, {}, over_white(PIXELS)),
    "infrared": (with_alpha(PIXELS), 2, {"extra_samples": 0}, PIXELS),
    "floats": (
        np.dstack([srgb_to_light(PIXELS), ALPHA / 255]).astype(np.float32),
        2,
        {"extra_samples": 2},
        over_white(PIXELS),
    ),
}


@pytest.mark.parametrize("name", TIFFS)
def test_layouts_of_tiff(shown, name):
    samples, photometric, tags, expected = TIFFS[name]
    assert difference(shown(tiff_of(samples, photometric, **tags)), expected).max() <= 2


@pytest.mark.parametrize("premultiplied", [False, True])
def test_transparency_of_avif(shown, premultiplied):
    picture = Image.fromarray(with_alpha(PIXELS))
    content = encoded(picture, "AVIF", quality=100, speed=10, alpha_premultiplied=premultiplied)
    assert difference(shown(content), over_white(PIXELS)).mean() < 2


# The width, the height and the centre's offset from the picture's, each as a fraction.
CROP = box(b"clap", struct.pack(">8i", 48, 1, 32, 1, 8, 1, -4, 1)), lambda a: a[12:44, 32:80]
TURN = box(b"irot", b"\1"), np.rot90
MIRROR = box(b"imir", b"\1"), np.fliplr


@pytest.mark.parametrize("before_size", [False, True])
@pytest.mark.parametrize("kind", ["avif", "heic"])
def test_crop_turn_and_mirror_of_heif(shown, encode, kind, before_size):
    plain = encode(PICTURE, kind)
    for steps in [[CROP], [TURN], [MIRROR], [CROP, TURN, MIRROR]]:
        content = with_properties(plain, *(step[0] for step in steps), first=before_size)
        *_, expected = itertools.accumulate(steps, lambda a, step: step[1](a), initial=PIXELS)
        assert difference(shown(content), expected).mean() < 2.5


def test_exif_after_the_pixels_of_a_png(shown):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 8
    plain = png(PIXELS)
    content = plain[:-12] + png_chunk(b"eXIf", exif.tobytes()[6:]) + plain[-12:]
    assert difference(shown(content), np.rot90(PIXELS)).max() == 0


def test_the_profile_of_a_jpeg(shown):
    samples = Image.fromarray((srgb_to_light(COLOURS) * 255).round().astype(np.uint8)[None, :1])
    content = encoded(samples, "JPEG", quality=100, icc_profile=linear_profile(b"RGB "))
    assert difference(shown(content)[0, 0], COLOURS[0]).max() <= 4
