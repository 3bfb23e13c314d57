"""From pixels to 2D keypoints."""
