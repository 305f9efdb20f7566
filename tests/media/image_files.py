"""Image files that no writer at hand makes."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

SHORT, LONG = 3, 4


def encoded(picture, file_format, **options):
    picture.save(content := io.BytesIO(), file_format, **options)
    return content.getvalue()


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(samples, **chunks):
    """Of [height, width, 3 or 4] samples of 8 or 16 bits."""
    height, width, bands = samples.shape
    header = struct.pack(">IIBB3x", width, height, 8 * samples.itemsize, {3: 2, 4: 6}[bands])
    rows = b"".join(b"\0" + row.astype(f">u{row.itemsize}").tobytes() for row in samples)
    chunks = {"IHDR": header, **chunks, "IDAT": zlib.compress(rows), "IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(k.encode(), v) for k, v in chunks.items())


TIFF_TAGS = {
    "width": 256,
    "height": 257,
    "bits": 258,
    "compression": 259,
    "photometric": 262,
    "strip_offsets": 273,
    "orientation": 274,
    "samples": 277,
    "strip_bytes": 279,
    "planar": 284,
    "tile_width": 322,
    "tile_height": 323,
    "tile_offsets": 324,
    "tile_bytes": 325,
    "ink_set": 332,
    "extra_samples": 338,
    "sample_format": 339,
    "jpeg_offset": 513,
    "jpeg_bytes": 514,
    "subsampling": 530,
    "profile": 34675,
}


def tiff(parts, **tags):
    """`parts` are its strips or tiles. They come last, so a cut leaves the header whole."""
    kind = "tile" if "tile_width" in tags else "strip"
    start = 2048
    sizes = [len(part) for part in parts]
    tags[f"{kind}_offsets"] = [start + sum(sizes[:index]) for index in range(len(parts))]
    tags[f"{kind}_bytes"] = sizes
    if tags.get("compression") == 6:
        tags.update(jpeg_offset=start, jpeg_bytes=sizes[0])
    entries, values, values_at = b"", b"", 8 + 2 + 12 * len(tags) + 4
    for name in sorted(tags, key=TIFF_TAGS.get):
        if isinstance(data := tags[name], bytes):
            code, count = 7, len(data)
        else:
            code, dtype = (LONG, "<u4") if "offset" in name or "bytes" in name else (SHORT, "<u2")
            count, data = np.size(data), np.array(data, dtype).tobytes()
        field = data if len(data) <= 4 else struct.pack("<I", values_at + len(values))
        values += data if len(data) > 4 else b""
        entries += struct.pack("<HHI4s", TIFF_TAGS[name], code, count, field)
    header = b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4) + values
    return header.ljust(start, b"\0") + b"".join(parts)


def tiff_of(samples, photometric, **tags):
    """Of [height, width, bands] samples, in one strip or in one for each plane."""
    height, width, bands = samples.shape
    parts = np.moveaxis(samples, 2, 0) if tags.get("planar") == 2 else [samples]
    tags = {"bits": [8 * samples.itemsize] * bands, "samples": bands, **tags}
    tags["sample_format"] = [" uif".index(samples.dtype.kind)] * bands
    parts = [part.tobytes() for part in parts]
    return tiff(parts, width=width, height=height, photometric=photometric, **tags)


def box(kind, content):
    return struct.pack(">I", 8 + len(content)) + kind + content


def boxes_of(content):
    while content:
        size = int.from_bytes(content[:4])
        yield content[4:8], content[8:size]
        content = content[size:]


def with_properties(heif, *properties, first=False):
    """Gives the first item more properties. A colr box takes the place of any that is there.
    The new meta box goes at the end of the file, so that no offset changes."""
    meta = dict(boxes_of(heif))[b"meta"]
    children = dict(boxes_of(meta[4:]))
    iprp = dict(boxes_of(children[b"iprp"]))
    old = list(boxes_of(iprp[b"ipco"]))
    ipma = iprp[b"ipma"]
    kept, others = ipma[11 : 11 + ipma[10]], ipma[11 + ipma[10] :]
    if any(added[4:8] == b"colr" for added in properties):
        kept = bytes(entry for entry in kept if old[(entry & 0x7F) - 1][0] != b"colr")
    new = bytes(0x80 | len(old) + 1 + index for index in range(len(properties)))
    entries = new + kept if first else kept + new
    ipma = ipma[:10] + bytes([len(entries)]) + entries + others
    children[b"iprp"] = box(b"ipco", iprp[b"ipco"] + b"".join(properties)) + box(b"ipma", ipma)
    meta = meta[:4] + b"".join(box(*child) for child in children.items())
    return heif.replace(b"meta", b"free", 1) + box(b"meta", meta)


def nclx(primaries, transfer, matrix=6):
    return box(b"colr", b"nclx" + struct.pack(">HHHB", primaries, transfer, matrix, 0x80))


def gradient():
    """Smooth, and changed by every turn and mirroring."""
    y, x = np.mgrid[:64, :96]
    return Image.fromarray(np.dstack([x * 2.6, y * 4, 255 - x - y]).astype(np.uint8))


def noise():
    return Image.fromarray(np.random.default_rng(1).integers(0, 256, (96, 128, 3), np.uint8))
