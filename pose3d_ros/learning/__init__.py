"""Fine-tuning the lifter on what a site's own cameras see."""
