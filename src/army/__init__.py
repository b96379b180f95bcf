"""An unattended development team: a labelled issue becomes a tested, reviewed, approved merge."""
