"""Starting to decode in the middle of a video, with the numbers and times that decoding from the start gives.

Containers seek only roughly, and none tells a frame's number. So the packets are listed first, which is some hundred
times faster than decoding them, in groups that each begin with a key frame.
"""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice, pairwise, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from brow_lib.io.decoding import RAW_STREAMS, Clock, Decoded, Decoder, format_of, has_storage_stamps, open_stream

_MIN_GROUP_PACKETS = 16  # where every frame is a key frame, several make a group
_MIN_CODED_BYTES = 10  # a smaller MPEG-4 packet stands for a dropped frame, and gives no picture
_SOUGHT_BY_BYTE = ("mpeg", "mpegts", "mpegvideo", *RAW_STREAMS)  # they have no index, and their clocks may jump
_RESYNC_BYTES = 100_000  # read before the target, so that the parser finds the packets' bounds again
_MAX_STEP_RATIO = 1.6  # longest step over shortest in an MPEG file: film on DVD has 1.5, and a slipped stamp more
_MAX_LEAD_IN_GROUPS = 4  # how far to go back, for a decoder that needs more than a key frame


class Anchor(NamedTuple):
    """A packet that can be recognised after a seek. In MPEG files only some packets have a position."""

    number: int
    position: int  # bytes
    size: int


class Group(NamedTuple):
    first_frame: int
    first_packet: int
    anchor: Anchor | None  # the last one up to its first packet
    stamp: int
    closed: bool  # none of its frames needs the group before


class Index:
    """The time of every frame and the place of every group, listed only as far as they are asked for."""

    def __init__(self, path: Path, fps: float | None) -> None:
        self.times = array("d")
        self._groups: list[Group] = []
        self._listing = _list_groups(path, fps)

    def number_at(self, time: float) -> int:
        """The last frame that starts by this time, or else the first."""
        while (not self.times or self.times[-1] <= time) and self._list_more():
            pass
        return max(0, bisect_right(self.times, time) - 1)

    def group_of(self, number: int) -> int:
        return max(0, bisect_right(self._groups, number, key=lambda group: group.first_frame) - 1)

    def decode_from(self, stream: Any, place: int) -> Iterator[Decoded] | None:
        """The pictures from this group on, or None if decoding cannot be taken up there."""
        group, decoder = self._groups[place], Decoder(stream)
        for lead_in in range(place if group.closed else place - 1, max(0, place - _MAX_LEAD_IN_GROUPS), -1):
            packets = self._packets_from(decoder, lead_in)
            pictures = decoder.pictures(_numbered(packets, self._groups[lead_in].first_packet))
            first = next(pictures, None)
            if first is not None and first.pts is not None and first.pts <= group.first_packet:
                return self.timed(
                    dropwhile(lambda picture: (picture.pts or 0) < group.first_packet, chain([first], pictures)), place
                )
        return None

    def timed(self, pictures: Iterable[Any], place: int) -> Iterator[Decoded]:
        for number, picture in enumerate(pictures, self._groups[place].first_frame):
            while number >= len(self.times):
                if not self._list_more():
                    return
            yield Decoded(number, self.times[number], picture)

    def _list_more(self) -> bool:
        if listed := next(self._listing, None):
            self._groups.append(listed[0])
            self.times.extend(listed[1])
        return listed is not None

    def _packets_from(self, decoder: Decoder, place: int) -> Iterator[Any]:
        """Seek to before the group, and pass over packets up to its first."""
        stream, group = decoder.stream, self._groups[place]
        if (anchor := group.anchor) is None:
            return iter(())
        try:
            if format_of(stream) in _SOUGHT_BY_BYTE:
                stream.container.seek(max(0, anchor.position - _RESYNC_BYTES), unsupported_byte_offset=True)
            else:
                stream.container.seek(group.stamp, stream=stream)
        except av.FFmpegError:
            return iter(())
        stream.codec_context.flush_buffers()
        packets = decoder.packets()
        for packet in takewhile(lambda packet: (packet.pos or 0) <= anchor.position, packets):
            if (packet.pos, packet.size) == (anchor.position, anchor.size):
                return islice(chain([packet], packets), group.first_packet - anchor.number, None)
        return iter(())


def _numbered(packets: Iterable[Any], first: int) -> Iterator[Any]:
    """Replace each packet's stamps by its number while it is decoded, so that its picture carries that number."""
    for number, packet in enumerate(packets, first):
        stamps = packet.pts, packet.dts
        packet.pts = packet.dts = number
        yield packet
        packet.pts, packet.dts = stamps


def _list_groups(path: Path, fps: float | None) -> Iterator[tuple[Group, list[float]]]:
    """Each group, with the times of its frames.

    Groups are decoded until one shows how many packets make a frame. After that, only irregular ones are.
    """
    with open_stream(path) as stream:
        decoder, clock = Decoder(stream), Clock(stream, fps)
        frame_count = packet_count = 0
        packets_a_frame = None  # 1, or 2 where an interlaced frame's fields are stored apart
        before: list[Any] = []
        anchor = None
        stamps_tell_order = not has_storage_stamps(stream) and format_of(stream) != "mpeg"
        for packets, following in pairwise(chain(_grouped(decoder.packets()), [[]])):
            key, stamps = packets[0], [packet.pts for packet in packets]
            seek_stamp = (key.pts if key.dts is None else key.dts) or 0
            if packets_a_frame and following and _is_regular(before, packets, stream, packets_a_frame):
                shown = _in_order(stamps[::packets_a_frame])
            else:
                shown = _decoded_stamps(decoder, before, packets)
                packets_a_frame = packets_a_frame or next((n for n in (1, 2) if shown == _in_order(stamps[::n])), None)
            closed = stamps_tell_order and stamps[0] is not None and shown[:1] == stamps[:1]
            anchor = _last_anchor([*before, key], packet_count - len(before)) or anchor
            group = Group(frame_count, packet_count, anchor, seek_stamp, closed)
            yield group, [clock.advance(stamp) for stamp in shown]
            frame_count, packet_count, before = frame_count + len(shown), packet_count + len(packets), packets


def _last_anchor(packets: list[Any], first: int) -> Anchor | None:
    placed = (place for place in reversed(range(len(packets))) if packets[place].pos is not None)
    return next((Anchor(first + place, packets[place].pos, packets[place].size) for place in placed), None)


def _grouped(packets: Iterable[Any]) -> Iterator[list[Any]]:
    group: list[Any] = []
    for packet in packets:
        if packet.is_keyframe and len(group) >= _MIN_GROUP_PACKETS:
            yield group
            group = []
        group.append(packet)
    if group:
        yield group


def _is_regular(before: list[Any], packets: list[Any], stream: Any, packets_a_frame: int) -> bool:
    """Whether each frame's packet will give a picture, and their stamps tell the order."""
    if len(packets) % packets_a_frame or any(packet.is_corrupt or packet.is_discard for packet in packets):
        return False
    codec = stream.codec_context
    if codec.name == "mpeg4" and not codec.has_b_frames and any(packet.size < _MIN_CODED_BYTES for packet in packets):
        return False
    if format_of(stream) in RAW_STREAMS:
        return True
    stored = [*before[-packets_a_frame:], *packets][::packets_a_frame]
    if any(packet.pts is None for packet in stored):
        return False
    steps = np.diff([packet.dts for packet in stored if packet.dts is not None])
    if format_of(stream) == "mpeg":
        steps = np.append(steps, np.diff(sorted(packet.pts for packet in stored[1:])))
        return len(steps) > 0 and bool(steps.max() <= _MAX_STEP_RATIO * steps.min())
    return bool((steps >= 0).all())


def _decoded_stamps(decoder: Decoder, before: list[Any], packets: list[Any]) -> list[int | None]:
    """The stamps of the pictures that these packets really give, after those `before`."""
    stamps = [packet.pts for packet in packets]
    decoder.stream.codec_context.flush_buffers()
    pictures = decoder.pictures(_numbered([*before, *packets], 0))
    shown = [stamps[picture.pts - len(before)] for picture in pictures if (picture.pts or 0) >= len(before)]
    return _in_order(shown) if format_of(decoder.stream) == "avi" else shown


def _in_order(stamps: list[Any]) -> list[Any]:
    return stamps if None in stamps else sorted(stamps)
