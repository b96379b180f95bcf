"""Work that runs beside the loop: briefings, health checks and the public log."""
