"""The log for publishing, which holds nothing private."""
