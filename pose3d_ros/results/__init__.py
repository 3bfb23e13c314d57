"""Keypoints and result files, drawings and exports."""
