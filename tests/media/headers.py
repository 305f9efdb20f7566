"""Adds to a file's headers what devices and editors state there, and FFmpeg cannot write."""

import struct

SAMPLE_ENTRY = (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd")


def box(name, content):
    return struct.pack(">I4s", 8 + len(content), name) + content


def boxes_along(content, path):
    """Where each box of the path starts, in the first track of a file that ends with `moov`."""
    starts = [content.rindex(path[0]) - 4]
    for name in path[1:]:
        starts.append(content.index(name, starts[-1] + 8) - 4)
    return starts


def append_to_box(file, path, addition):
    content = bytearray(file.read_bytes())
    for start in boxes_along(content, path):
        [size] = struct.unpack_from(">I", content, start)
        struct.pack_into(">I", content, start, size + len(addition))
    content[start + size : start + size] = addition
    file.write_bytes(content)
    return file


def add_property(file, codec, name, content):
    return append_to_box(file, (*SAMPLE_ENTRY, codec), box(name, content))


def overwrite(file, marker, offset, replacement):
    """Counting from the start of the last `marker` in the file."""
    content = bytearray(file.read_bytes())
    start = content.rindex(marker) + offset
    content[start : start + len(replacement)] = replacement
    file.write_bytes(content)
    return file


def set_edits(file, *edits):
    """Each is (seconds on the screen, second of the recording or None for a pause, speed)."""
    content = file.read_bytes()
    [timescale] = struct.unpack_from(">I", content, content.rindex(b"mdhd") + 16)
    [first] = struct.unpack_from(">i", content, content.rindex(b"elst") + 16)
    entries = struct.pack(">II", 0, len(edits))
    for seconds, start, speed in edits:
        ticks = -1 if start is None else first + round(start * timescale)
        entries += struct.pack(">Iii", round(1000 * seconds), ticks, round(speed * 65536))
    overwrite(file, b"edts", 0, b"free")
    return append_to_box(file, (b"moov", b"trak"), box(b"edts", box(b"elst", entries)))


TRACKS, TRACK_ENTRY, VIDEO = 0x1654AE6B, 0xAE, 0xE0


def element(identifier, content):
    content = content.to_bytes(2) if isinstance(content, int) else content
    size = (1 << 56 | len(content)).to_bytes(8)
    return identifier.to_bytes((identifier.bit_length() + 7) // 8) + size + content


def elements_of(content):
    while content:
        size_at = 9 - content[0].bit_length()
        start = size_at + 9 - content[size_at].bit_length()
        size = int.from_bytes(content[size_at:start]) & ((1 << 7 * (start - size_at)) - 1)
        yield int.from_bytes(content[:size_at]), content[start : start + size]
        content = content[start + size :]


def with_elements(content, path, values):
    children = list(elements_of(content))
    if path:
        place = [identifier for identifier, _ in children].index(path[0])
        children[place] = path[0], with_elements(children[place][1], path[1:], values)
    else:
        children = [child for child in children if child[0] not in values] + list(values.items())
    return b"".join(element(*child) for child in children)


def set_elements(file, path, values):
    """In the first track of a Matroska file without offsets or checksums (`LIVE`)."""
    segment = 0x18538067
    file.write_bytes(with_elements(file.read_bytes(), (segment, TRACKS, *path), values))
    return file


LIVE = "-live 1 -write_crc32 0"


def flv_tag(milliseconds, content):
    tag = b"\x09" + len(content).to_bytes(3) + milliseconds.to_bytes(3) + bytes(4) + content
    return tag + len(tag).to_bytes(4)
