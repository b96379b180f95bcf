"""`projects.yaml`."""
