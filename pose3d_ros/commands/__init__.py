"""One module for each group of pose3d commands."""
