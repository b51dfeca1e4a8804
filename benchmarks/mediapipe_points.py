"""The peer for video: MediaPipe's FaceMesh at its cheapest, giving points alone. Runs in the peers' environment."""

import sys

import cv2
import mediapipe


def faces_in(path: str) -> int:
    video, faces = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]), 0
    with mediapipe.solutions.face_mesh.FaceMesh(refine_landmarks=False) as mesh:
        while (picture := video.read()[1]) is not None:
            faces += bool(mesh.process(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)).multi_face_landmarks)
    return faces


if __name__ == "__main__":
    cv2.setNumThreads(1)
    sys.exit(0 if sum(map(faces_in, sys.argv[1:])) else "MediaPipe found no face")
