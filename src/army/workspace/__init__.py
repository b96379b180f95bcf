"""The mirror, the checkouts made from it, the publish gate and the checks."""
