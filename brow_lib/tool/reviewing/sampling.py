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
        seen = joined_spans((start, end) for spans in results.seen.values() for start, end in spans)
        for start, end in seen:
            for number in range(math.floor(start / PASSAGE_SECONDS), math.ceil(end / PASSAGE_SECONDS)):
                whole = number * PASSAGE_SECONDS, (number + 1) * PASSAGE_SECONDS
                for passage in common_spans([whole], [results.span]):
                    passages[key_of([face.record.content, face.number, number]), face_id] = (face_id, *passage)
    return [passages[key] for key in sorted(passages)]
