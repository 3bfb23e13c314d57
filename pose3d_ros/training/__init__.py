"""Motion data, simulated cameras, losses and trainers."""
