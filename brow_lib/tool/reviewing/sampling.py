"""A random sample of a study's time, through which a coder is led to validate it and to find what was missed."""

import math
from collections.abc import Mapping

from brow_lib.core.spans import common_spans, joined_spans
from brow_lib.tool.study.records import Face, key_of
from brow_lib.tool.study.tables import Results

PASSAGE_SECONDS = 10


def sampled_passages(faces: Mapping[str, tuple[Face, Results]]) -> list[tuple[str, float, float]]:
    """Every passage in which a face is seen, as its face's id, start and end, in random order.

    However far a coder goes, each second is as likely to be included as any other. The order comes from the recordings'
    content, so two coders get the same passages, and recordings that are added later fall in among them.
    """
    passages = {}
    for face_id, (face, results) in faces.items():
        for number in _passages_seen(results):
            whole = (number * PASSAGE_SECONDS, (number + 1) * PASSAGE_SECONDS)
            random_rank = key_of([face.row.content, face.number, number])
            for start, end in common_spans([whole], [results.span]):
                passages[random_rank, face_id] = (face_id, start, end)
    return [passages[key] for key in sorted(passages)]


def _passages_seen(results: Results) -> set[int]:
    """The numbers, from 0 at the recording's start, of the passages in which any action could be seen."""
    seen = [(start, end) for spans in results.seen.values() for start, end in spans]
    numbers: set[int] = set()
    for start, end in joined_spans(seen):
        numbers.update(range(math.floor(start / PASSAGE_SECONDS), math.ceil(end / PASSAGE_SECONDS)))
    return numbers
