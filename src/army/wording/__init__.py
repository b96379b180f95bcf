"""Events and checks as sentences for people."""
