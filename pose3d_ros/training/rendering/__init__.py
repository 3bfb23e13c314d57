"""Pictures of clothed bodies in known poses, for training the FBI heads."""
