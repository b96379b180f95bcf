"""Values and pure functions. Nothing here touches a clock, a disk or a network."""
