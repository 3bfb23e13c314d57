"""The pretrained networks, both under Apache-2.0, and where their makers publish them."""

from pose3d_ros.runtime.downloads import Download, NpmMember, Url, WheelMember

KEYPOINT_MODELS = {
    "full": Download(
        "pose_landmark_full.tflite",
        "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
        (WheelMember("mediapipe==0.10.21", "mediapipe/modules/pose_landmark/pose_landmark_full.tflite"),),
    ),
    "heavy": Download(
        "pose_landmark_heavy.tflite",
        "59e42d71bcd44cbdbabc419f0ff76686595fd265419566bd4009ef703ea8e1fe",
        (
            NpmMember("@mediapipe/pose@0.5.1675469404", "package/pose_landmark_heavy.tflite"),
            Url("https://storage.googleapis.com/mediapipe-assets/pose_landmark_heavy.tflite"),
        ),
    ),
}

_DETR_REVISION = "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
DETR = Download(
    "detr-resnet-50.safetensors",
    "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
    (Url(f"https://huggingface.co/facebook/detr-resnet-50/resolve/{_DETR_REVISION}/model.safetensors"),),
)
