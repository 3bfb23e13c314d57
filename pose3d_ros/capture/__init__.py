"""Frames from topics, videos and bags, and their grouping into sets."""
