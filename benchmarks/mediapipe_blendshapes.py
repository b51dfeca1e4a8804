"""The peer for actions: MediaPipe's Face Landmarker, with blendshapes. Runs in the peers' environment."""

import sys

import cv2
import mediapipe
from mediapipe.tasks.python import BaseOptions, vision


def faces_in(path: str, model: str) -> int:
    video, faces = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]), 0
    options = vision.FaceLandmarkerOptions(
        BaseOptions(model_asset_path=model), vision.RunningMode.VIDEO, output_face_blendshapes=True
    )
    with vision.FaceLandmarker.create_from_options(options) as landmarker:
        while (picture := video.read()[1]) is not None:
            image = mediapipe.Image(mediapipe.ImageFormat.SRGB, cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
            faces += bool(landmarker.detect_for_video(image, round(video.get(cv2.CAP_PROP_POS_MSEC))).face_blendshapes)
    return faces


if __name__ == "__main__":
    cv2.setNumThreads(1)
    sys.exit(0 if sum(faces_in(path, sys.argv[1]) for path in sys.argv[2:]) else "MediaPipe found no face")
