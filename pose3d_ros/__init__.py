"""Tracked 3D skeletons in metres from uncalibrated cameras."""

__version__ = "0.1.0"
