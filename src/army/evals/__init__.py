"""`army eval`: the whole team, scored on changes from the repository's own history."""
