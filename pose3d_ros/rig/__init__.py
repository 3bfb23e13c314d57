"""The cameras: their model, their self-calibration and their file."""
