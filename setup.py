from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "pose3d_ros"
ABOUT = ElementTree.parse("package.xml").getroot()


def files(pattern: str) -> list[str]:
    return sorted(str(path) for path in Path().glob(pattern))


setup(
    name=NAME,
    version=ABOUT.findtext("version"),
    description=ABOUT.findtext("description"),
    license=ABOUT.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=[f"{NAME}*"]),
    install_requires=Path("requirements.txt").read_text().split(),
    extras_require={"render": ["anny"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *(
            (f"share/{NAME}/{name}", files(f"{name}/*.*"))
            for name in ("launch", "config", "models")
        ),
    ],
    entry_points={"console_scripts": [f"pose3d = {NAME}.cli:main"]},
)
