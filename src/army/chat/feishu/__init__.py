"""Feishu and Lark. Sending is plain HTTP: their SDK takes seconds to import, so only the bridge loads it."""
