"""A damaged image is refused. A whole one is read, or refused for what it really is."""

import os
import re
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from tests.media.driver import RefusedError
from tests.media.image_files import encoded, gradient, noise, png, png_chunk, tiff, tiff_of

NOISE = noise()
PIXELS = np.asarray(NOISE)
START_OF_SCAN, END = b"\xff\xda", b"\xff\xd9"
JPEGS = {
    "baseline": encoded(NOISE, "JPEG"),
    "progressive": encoded(NOISE, "JPEG", progressive=True),
    "restarts": encoded(NOISE, "JPEG", restart_marker_rows=1),
}


@pytest.fixture
def shown(media, tmp_path):
    def shown(content):
        (file := tmp_path / "image").write_bytes(content)
        os.utime(file, (0, 0))  # So that nobody is taken to be still writing it.
        return media("image", file)["pictures"][0]

    return shown


def damaged():
    return pytest.raises(RefusedError, match="the image is damaged or cut off")


@pytest.mark.parametrize("kind", JPEGS)
@pytest.mark.parametrize("step", [700, -700], ids=["lost", "repeated"])
def test_a_jpeg_with_a_fault_in_the_middle(shown, kind, step):
    whole = JPEGS[kind]
    at = len(whole) * 3 // 4
    with damaged():
        shown(whole[:at] + whole[at + step :])


def test_a_jpeg_whose_second_half_is_zeros(shown):
    whole = JPEGS["baseline"]
    with damaged():
        shown(whole[: len(whole) // 2] + bytes(len(whole)))


def test_zeros_that_code_a_plain_area_are_no_damage(shown):
    content = encoded(Image.new("L", (512, 512), 128), "JPEG", optimize=True)
    assert bytes(512) in content
    assert (shown(content) == 128).all()


@pytest.mark.parametrize("kind", JPEGS)
def test_a_jpeg_that_lacks_only_its_end_marker(shown, kind):
    whole = JPEGS[kind]
    assert (shown(whole[:-2]) == shown(whole)).all()
    with damaged():
        shown(whole[:-6])


def test_a_jpeg_that_is_cut_between_two_scans(shown):
    whole = JPEGS["progressive"]
    with damaged():
        shown(whole[: whole.rindex(b"\xff\xc4")])  # The last scan's Huffman table.


def without_huffman_tables(jpeg):
    while (at := jpeg.find(b"\xff\xc4")) >= 0:
        jpeg = jpeg[:at] + jpeg[at + 2 + int.from_bytes(jpeg[at + 2 : at + 4]) :]
    return jpeg


QUIRKS = {
    "bytes in the header": lambda a: a.replace(START_OF_SCAN, bytes(range(250)) + START_OF_SCAN),
    "bytes before each restart": lambda a: re.sub(b"(?=\xff[\xd0-\xd7])", b"\x93\x0a\xc1" * 4, a),
    "padding before each restart": lambda a: re.sub(b"(?=\xff[\xd0-\xd7])", bytes(300), a),
    "bytes before the end": lambda a: a[:-2] + bytes(range(130, 150)) + END,
    "padding before the end": lambda a: a[:-2] + bytes(3000) + END,
    "padding in the place of the end": lambda a: a[:-2] + bytes(3000),
    "data after the end": lambda a: a + bytes(range(256)) * 8,
    "no Huffman tables": without_huffman_tables,
    "a later JFIF": lambda a: a.replace(b"JFIF\0\1", b"JFIF\0\2"),
    "zeros in the scan's header": lambda a: a.replace(b"\3\x11\0\x3f\0", b"\3\x11\0\0\0", 1),
}


@pytest.mark.parametrize("quirk", QUIRKS)
def test_what_cameras_write_is_read(shown, quirk):
    plain = JPEGS["restarts"]
    assert (content := QUIRKS[quirk](plain)) != plain
    assert (shown(content) == shown(plain)).all()


def test_arithmetic_jpeg(shown):
    """Any bytes are a valid arithmetic code, and only the marker tells where they end."""
    plain = without_huffman_tables(encoded(Image.new("L", (8, 8)), "JPEG"))
    header = plain[: plain.index(START_OF_SCAN) + 10].replace(b"\xff\xc0", b"\xff\xc9")
    assert shown(header + b"\x1e" + END).shape == (8, 8, 3)
    with damaged():
        shown(header + b"\x1e")


RGB = {"width": 128, "height": 96, "bits": [8] * 3, "samples": 3, "photometric": 2}
TILE = {"tile_width": 128, "tile_height": 96}
TIFFS = {
    "raw": tiff_of(PIXELS, 2),
    "tiled": tiff_of(PIXELS, 2, **TILE),
    "deflate": tiff([zlib.compress(PIXELS.tobytes())], **RGB, compression=8),
    "jpeg": tiff([JPEGS["baseline"]], **{**RGB, "photometric": 6}, compression=7),
    "header last": encoded(NOISE, "TIFF", compression="tiff_lzw"),
}


@pytest.mark.parametrize("kind", TIFFS)
def test_a_cut_off_tiff(shown, kind):
    assert shown(TIFFS[kind]).shape == PIXELS.shape
    with damaged():
        shown(TIFFS[kind][:-1000])


@pytest.mark.parametrize("tags", [{}, TILE], ids=["strips", "tiles"])
def test_a_damaged_jpeg_in_a_tiff(shown, tags):
    jpeg = JPEGS["baseline"]
    with damaged():
        shown(tiff([jpeg[:2000] + jpeg[3400:]], **{**RGB, "photometric": 6}, compression=7, **tags))


def test_a_png_with_a_fault_in_the_middle(shown):
    whole = png(PIXELS)
    with damaged():
        shown(whole[:9000] + bytes(500) + whole[9500:])


def with_frame_header(marker, bits=8, height=96):
    plain = JPEGS["baseline"]
    at = plain.index(b"\xff\xc0")
    return plain[:at] + struct.pack(">BBHBH", 0xFF, marker, 17, bits, height) + plain[at + 7 :]


GREY = {"width": 8, "height": 8, "photometric": 1}
AVIF = encoded(gradient(), "AVIF", speed=10)
UNSUPPORTED = {
    "CgBI": png(PIXELS)[:8] + png_chunk(b"CgBI", b"\x50\0\x20\2") + png(PIXELS)[8:],
    "JPEG with 12-bit samples": with_frame_header(0xC1, bits=12),
    "hierarchical JPEG": with_frame_header(0xC5),
    "JPEG whose header states no size": with_frame_header(0xC0, height=0),
    "TIFF with 12-bit samples": tiff([bytes(96)], **GREY, bits=12),
    "TIFF with 16-bit floats": tiff_of(PIXELS.astype(np.float16), 2),
    "TIFF with the compression 52546": tiff([bytes(64)], **GREY, bits=8, compression=52546),
    "TIFF with a sensor's raw data": tiff_of(PIXELS[..., :1], 32803),
    "TIFF with the photometric interpretation 10": tiff_of(PIXELS, 10),
    "TIFF with inks other than CMYK": tiff_of(PIXELS, 5, ink_set=2),
    "TIFF with this layout": tiff_of(PIXELS.astype(np.uint16), 6, subsampling=[1, 1]),
    "HEIF file": AVIF.replace(b"av01", b"xyz1"),
}


@pytest.mark.parametrize("cause", UNSUPPORTED)
def test_a_whole_file_is_refused_by_its_name(shown, cause):
    with pytest.raises(RefusedError, match=f"{cause}.* is not supported"):
        shown(UNSUPPORTED[cause])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-c:v ljpeg -pix_fmt bgr24", "(lossless JPEG|9-bit samples)"),  # By libjpeg-turbo 2 or 3.
        ("-c:v jpegls", "JPEG-LS"),
        ("-c:v libjxl", "jpegxl"),
        ("-c:v jpeg2000", "j2k"),
    ],
)
def test_the_relatives_of_jpeg_are_refused_by_name(media, make, options, cause):
    with pytest.raises(RefusedError, match=f"{cause}.* not supported"):
        media("image", make("image", f"-frames:v 1 -s 32x32 {options} -f image2"))


@pytest.mark.parametrize("samples", [PIXELS[..., :1].astype(np.int16), PIXELS.astype(np.uint32)])
def test_signed_and_wide_samples_are_measurements(shown, samples):
    with pytest.raises(RefusedError, match="its samples are measurements"):
        shown(tiff_of(samples, photometric=2 if samples.shape[2] == 3 else 1))
