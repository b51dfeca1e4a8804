"""The peer for actions: MediaPipe's Face Landmarker, with blendshapes. Runs in the peers' environment."""

import sys

import cv2
import mediapipe
from mediapipe.tasks.python import BaseOptions, vision

if __name__ == "__main__":
    video, faces = cv2.VideoCapture(sys.argv[1], cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]), 0
    cv2.setNumThreads(1)
    options = vision.FaceLandmarkerOptions(
        BaseOptions(model_asset_path=sys.argv[2]), vision.RunningMode.VIDEO, output_face_blendshapes=True
    )
    with vision.FaceLandmarker.create_from_options(options) as landmarker:
        while (picture := video.read()[1]) is not None:
            image = mediapipe.Image(mediapipe.ImageFormat.SRGB, cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
            faces += bool(landmarker.detect_for_video(image, round(video.get(cv2.CAP_PROP_POS_MSEC))).face_blendshapes)
    sys.exit(0 if faces else "MediaPipe found no face")
