"""From several views' poses to one tracked body per person."""
