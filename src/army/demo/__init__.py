"""The whole loop on a sample project, with a scripted model."""
