"""From one view's keypoints to a 3D pose."""
