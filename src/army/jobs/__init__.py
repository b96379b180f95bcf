"""Work that takes long, as values in and values out. A job knows no forge, ledger or chat."""
