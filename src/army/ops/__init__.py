"""Setting an installation up and keeping it healthy: detection, doctor, watchdog and systemd units."""
