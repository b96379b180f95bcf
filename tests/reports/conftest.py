from support.fixtures import append, chat, run  # noqa: F401
