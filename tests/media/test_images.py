import io
import struct
import subprocess
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps

from tests.media.driver import RefusedError, difference, keep_start
from tests.support.debian import require_debian


@pytest.fixture
def picture():
    """Smooth, and changed by every turn and mirroring."""
    y, x = np.mgrid[:64, :96]
    return Image.fromarray(np.dstack([x * 2.6, y * 4, 255 - x - y]).astype(np.uint8))


@pytest.fixture
def decode(media):
    def checked_decode(file):
        reply = media("image", file)
        assert reply["kind"] == "image"
        assert reply["picture_sizes"] == [reply["size"]]
        return reply["pictures"][0]

    return checked_decode


def over_white(image):
    white = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")


@pytest.mark.quick
@pytest.mark.parametrize(
    ("file_format", "mode"),
    [
        *[("PNG", mode) for mode in ["RGB", "L", "P", "1"]],
        *[("JPEG", mode) for mode in ["RGB", "L"]],
        *[("TIFF", mode) for mode in ["RGB", "L", "1"]],
        *[("BMP", mode) for mode in ["RGB", "P", "1"]],
        ("GIF", "P"),
        ("WEBP", "RGB"),
    ],
)
def test_format_is_told_by_content(decode, tmp_path, picture, file_format, mode):
    file = tmp_path / "misnamed.mp4"
    picture.convert(mode).save(file, file_format)
    assert difference(decode(file), Image.open(file).convert("RGB")).max() <= 1


def test_avif(decode, tmp_path, picture):
    picture.save(tmp_path / "a.avif", quality=95)
    assert difference(decode(tmp_path / "a.avif"), picture).mean() < 2


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (8, 1), (3, 2), (6, 3)])
def test_heic_is_turned_once(decode, tmp_path, picture, orientation, turns):
    """A phone states the turn twice: in the container, which counts, and in Exif."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    picture.save(photo := tmp_path / "a.jpg", exif=exif, quality=98)
    require_debian("heif-enc")
    subprocess.run(["heif-enc", "-q", "90", photo, "-o", file := tmp_path / "a.heic"], check=True)
    if b"irot" not in file.read_bytes():  # A newer heif-enc takes the turn from Exif by itself.
        file.write_bytes(file.read_bytes().replace(b"pixi\0", b"irot" + bytes([turns]), 1))
    assert difference(decode(file), ImageOps.exif_transpose(Image.open(photo))).mean() < 3


def jpeg(picture, **options):
    picture.save(content := io.BytesIO(), "JPEG", **options)
    return content.getvalue()


@pytest.mark.parametrize("extra", ["gain map and depth", "second eye", "motion", "progressive"])
def test_a_photo_with_more_behind_it_stays_a_photo(media, make, tmp_path, picture, extra):
    behind = {
        "gain map and depth": lambda: 2 * jpeg(picture.reduce(2).convert("L")),
        "second eye": lambda: jpeg(ImageOps.mirror(picture)),
        "motion": lambda: make("a.mp4").read_bytes(),
        "progressive": bytes,
    }[extra]()
    (file := tmp_path / "a.jpg").write_bytes(jpeg(picture, progressive=not behind) + behind)
    reply = media("probe", file)
    assert (reply["kind"], reply["size"], reply["warnings"]) == ("image", [96, 64], [])


def test_three_jpeg_files_in_a_row_are_a_video(media, tmp_path, picture):
    (file := tmp_path / "a.mjpeg").write_bytes(3 * jpeg(picture))
    assert len(media("probe", file)["times"]) == 3
    [warning] = media("image", file)["warnings"]
    assert "only the first is used" in warning


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "gif", "tiff", "bmp"])
def test_inspect_saves_what_a_viewer_shows(inspect, tmp_path, picture, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture.resize((112, 56)).save(file := tmp_path / f"a.{suffix}", exif=exif)
    report = inspect(file)
    assert (report["kind"], report["times"], report["warnings"]) == ("image", [], [])
    upright = ImageOps.exif_transpose(Image.open(file)).convert("RGB")
    assert difference(report["pictures"], [upright]).mean() < 1.5


@pytest.mark.parametrize("size", [(1, 1), (3, 3), (300, 1), (1, 300)], ids=str)
def test_tiny_and_thin(decode, tmp_path, picture, size):
    picture.resize(size).save(tmp_path / "a.png")
    assert difference(decode(tmp_path / "a.png"), picture.resize(size)).max() == 0


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_exif_orientation(decode, tmp_path, picture, suffix, orientation):
    file = tmp_path / f"a.{suffix}"
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    picture.save(file, exif=exif)
    assert difference(decode(file), ImageOps.exif_transpose(Image.open(file))).max() <= 1


@pytest.mark.parametrize(
    ("suffix", "mode"), [("png", "RGBA"), ("png", "LA"), ("webp", "RGBA"), ("tiff", "RGBA")]
)
def test_alpha_goes_over_white(decode, tmp_path, picture, suffix, mode):
    file = tmp_path / f"a.{suffix}"
    picture.putalpha(Image.linear_gradient("L").resize(picture.size))
    picture.convert(mode).save(file)
    assert difference(decode(file), over_white(Image.open(file))).max() <= 1


@pytest.mark.parametrize(
    ("suffix", "mode"), [("png", "RGB"), ("png", "L"), ("png", "P"), ("gif", "P")]
)
def test_transparent_colour_turns_white(decode, tmp_path, picture, suffix, mode):
    file = tmp_path / f"a.{suffix}"
    image = picture.convert(mode)
    image.save(file, transparency=image.getpixel((0, 0)))
    ours = decode(file)
    assert ours[0, 0].tolist() == [255, 255, 255]
    assert difference(ours, over_white(Image.open(file))).max() == 0


@pytest.mark.parametrize("suffix", ["png", "tiff"])
def test_sixteen_bits_are_scaled(decode, tmp_path, picture, suffix):
    grey = picture.convert("L")
    Image.fromarray(np.asarray(grey, np.uint16) * 257).save(tmp_path / f"a.{suffix}")
    assert difference(decode(tmp_path / f"a.{suffix}"), grey.convert("RGB")).max() == 0


@pytest.mark.parametrize("suffix", ["jpg", "tiff"])
def test_cmyk_red_stays_red(decode, tmp_path, suffix):
    Image.new("RGB", (16, 16), "red").convert("CMYK").save(tmp_path / f"a.{suffix}")
    red, green, blue = decode(tmp_path / f"a.{suffix}")[8, 8]
    assert red > 220
    assert max(green, blue) < 50


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_colour_profile_is_applied(decode, tmp_path, picture, mode):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_for_blue = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ")
    picture.convert(mode).save(
        tmp_path / "a.png", icc_profile=red_for_blue.replace(b"....", b"bXYZ")
    )
    assert difference(decode(tmp_path / "a.png"), np.asarray(picture)[..., ::-1]).max() <= 1


def test_broken_colour_profile_is_taken_for_srgb(decode, tmp_path, picture):
    picture.save(tmp_path / "a.jpg", icc_profile=b"no profile" * 20)
    assert difference(decode(tmp_path / "a.jpg"), Image.open(tmp_path / "a.jpg")).max() <= 1


@pytest.mark.parametrize(("suffix", "count"), [("webp", 2), ("tiff", 2), ("png", "several")])
def test_first_of_several_pictures(media, tmp_path, picture, suffix, count):
    file = tmp_path / f"a.{suffix}"
    picture.save(file, save_all=True, append_images=[ImageOps.invert(picture)], lossless=True)
    reply = media("image", file)
    assert reply["warnings"] == [f"{file}: holds {count} pictures, of which only the first is used"]
    assert difference(reply["pictures"][0], picture).max() == 0


def test_animated_gif_is_a_video_whose_first_frame_is_its_image(media, tmp_path):
    first, *others = (Image.new("RGB", (32, 16), name) for name in ["red", "lime", "blue"])
    first.save(tmp_path / "a.gif", save_all=True, append_images=others, duration=[100, 500, 200])
    video = media("video", tmp_path / "a.gif")
    assert video["times"] == pytest.approx([0, 0.1, 0.6])
    assert video["duration"] == pytest.approx(0.8)
    assert difference(video["pictures"], [first, *others]).max() == 0
    assert difference(media("image", tmp_path / "a.gif")["pictures"], [first]).max() == 0


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "gif", "tiff", "avif", "bmp"])
def test_cut_off_image_is_refused(media, tmp_path, suffix):
    noise = np.random.default_rng(1).integers(0, 256, (200, 300, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / f"a.{suffix}")
    keep_start(tmp_path / f"a.{suffix}", 0.5)
    with pytest.raises(RefusedError, match="damaged or cut off"):
        media("image", tmp_path / f"a.{suffix}")


def test_pixel_limit_is_checked_from_the_header(media, tmp_path, picture):
    file = tmp_path / "a.png"
    picture.save(file)
    png = bytearray(file.read_bytes())
    png[16:24] = struct.pack(">II", 20_000, 10_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    file.write_bytes(png)
    with pytest.raises(RefusedError, match="20000x10000 is over the limit of 128 million pixels"):
        media("probe", file)


@pytest.mark.parametrize(
    ("suffix", "cause"), [("pdf", "not an image or a video"), ("pcx", "pcx images are not")]
)
def test_other_formats_are_refused(media, tmp_path, picture, suffix, cause):
    picture.save(tmp_path / f"a.{suffix}")
    with pytest.raises(RefusedError, match=cause):
        media("probe", tmp_path / f"a.{suffix}")


@pytest.mark.parametrize("mode", ["F", "I"])
def test_a_tiff_of_measurements_is_refused(decode, tmp_path, picture, mode):
    picture.convert(mode).save(file := tmp_path / "depth.tiff")
    with pytest.raises(RefusedError, match="its samples are measurements"):
        decode(file)


def test_a_photo_with_further_views_is_no_video(decode, tmp_path, picture):
    others = [ImageOps.mirror(picture), ImageOps.flip(picture)]
    picture.save(file := tmp_path / "stereo.mpo", save_all=True, append_images=others)
    assert difference(decode(file), Image.open(file)).max() <= 1
