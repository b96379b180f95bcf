"""The append-only record of what army did and who approved what."""
