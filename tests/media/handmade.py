"""Streams that real devices write, and that no encoder at hand does."""

import re
from fractions import Fraction

import av
import numpy as np

VOP = b"\0\0\1\xb6"  # Starts a frame of MPEG-4 part 2.


def pack_b_frames(file):
    """As DivX does in AVI: a B-frame shares a packet with the frame before, and leaves a stub."""
    original = file.rename(file.with_suffix(".unpacked"))
    stub = VOP + bytes([0b01_0_1_0000, 0b0_1_0_01111])  # A P-frame that is not coded.
    with av.open(original) as source, av.open(file, "w") as out:
        stream = out.add_stream_from_template(source.streams.video[0])
        packets = []
        for packet in source.demux(video=0):
            data = re.sub(rb"Lavc[\d.]+", b"DivX503b1393p", bytes(packet))
            if data and data[data.index(VOP) + 4] >> 6 == 2:
                packets[-1][0] += data
                data = stub
            if data:
                packets.append([data, packet.is_keyframe])
        for number, (data, is_keyframe) in enumerate(packets):
            packet = av.Packet(data)
            packet.stream, packet.time_base = stream, source.streams.video[0].time_base
            packet.pts = packet.dts = number
            packet.is_keyframe = is_keyframe
            out.mux(packet)
    return file


def golomb(number):
    return f"{number + 1:b}".zfill(2 * (number + 1).bit_length() - 1)


def nal_unit(kind, bits):
    bits += "1" + "0" * (-(len(bits) + 1) % 8)
    payload = int(bits, 2).to_bytes(len(bits) // 8)
    return b"\0\0\0\1" + bytes([0x60 | kind]) + re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", payload)


def field_coded_h264(levels, group=10):
    """The fields of 16x32 frames at 25 a second, each a picture of its own, as camcorders write.
    A field is one uncompressed macroblock, and `levels` has the grey of each frame."""
    sequence = f"{77:08b}{0:08b}{30:08b}" + "".join(map(golomb, [0, 4, 2, 2]))  # 8-bit frame_num
    sequence += "0" + golomb(0) + golomb(0) + "0010"  # One macroblock to a field.
    sequence += f"1 0000 1{1:032b}{50:032b}1 0000".replace(" ", "")  # Fields a second.
    picture = "11" + "00" + "111" + "000" + "111" + "000"
    for number, level in enumerate(levels):
        for bottom in (0, 1):
            is_idr = number % group == 0 and not bottom
            settings = nal_unit(7, sequence) + nal_unit(8, picture) if is_idr else b""
            bits = golomb(0) + golomb(7) + golomb(0) + f"{number % group:08b}1{bottom}"
            bits += golomb(number // group) + "00" if is_idr else "0"
            bits += golomb(0) + golomb(25)  # No change of quantizer; I_PCM.
            samples = np.array([level] * 256 + [128] * 128, np.uint8)
            bits += "0" * (-len(bits) % 8) + "".join(map(str, np.unpackbits(samples)))
            yield settings + nal_unit(5 if is_idr else 1, bits)


def save_fields(file):
    """4 s of them. In MPEG-TS both fields of a frame share a packet, and elsewhere each has one."""
    fields = list(field_coded_h264(range(20, 220, 2)))
    (raw := file.with_suffix(".h264")).write_bytes(b"".join(fields))
    if file == raw:
        return file
    with av.open(raw) as source, av.open(file, "w") as out:
        stream = out.add_stream_from_template(source.streams.video[0])
        step = 2 if file.suffix == ".ts" else 1
        for number in range(0, len(fields), step):
            packet = av.Packet(b"".join(fields[number : number + step]))
            packet.stream, packet.time_base = stream, Fraction(1, 50)
            packet.pts = packet.dts = number
            packet.duration, packet.is_keyframe = step, number % 20 == 0
            out.mux(packet)
    return file
