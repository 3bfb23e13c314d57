"""Real four-camera footage for the demo, the tests and the benchmarks, from Pose2Sim (BSD-3)."""

from pathlib import Path

from pose3d_ros.files import cache_folder
from pose3d_ros.runtime.downloads import Download, WheelMember, fetch

_HASHES = {
    "SinglePerson": (
        "cf4f2816c86bea4bfbea255333d8626ff32a3ecabdab8b0fb147cea9167fde3a",
        "94ff87cf978b8406e8aa36ab3c5362e72848994e87652f0dc7a33c315e8e0442",
        "b8b329f832f178f27ecb78d024d5026b96c6adb36c387bfe2c0af85eab8a11ca",
        "b5c0e7863fd70d008e7178d3c556b045b0ea5f78fcd61ca548a0b2e807e641f7",
    ),
    "MultiPerson": (
        "543cee6a4c2c2b52dc9eac9137ee63d14f1f84e706a9a7264769edcb11e5ea53",
        "8895092a7cf26359205a427b7ac2f4a935c2e0bd36d9b7a5140cb33faa468a6b",
        "d3daf48cdf9f5603868ddb99166ddaf9b12279e7ce968922926560d5fd3f0c99",
        "1490149dc40e7301fa5ceae23862b044ba5c398a8b2a40df21ed894702728c09",
    ),
}


def demo_videos(scene: str = "SinglePerson") -> list[Path]:
    """Of `SinglePerson` or `MultiPerson`. Both scenes come in one download."""
    downloads = {
        (name, number): Download(
            f"{name}/cam0{number}.mp4",
            sha256,
            (WheelMember("pose2sim==0.10.49", f"Pose2Sim/Demo_{name}/videos/cam0{number}.mp4"),),
        )
        for name, hashes in _HASHES.items()
        for number, sha256 in enumerate(hashes, 1)
    }
    paths = fetch(list(downloads.values()), cache_folder() / "footage")
    return [path for (name, _), path in zip(downloads, paths, strict=True) if name == scene]
