"""Child processes: their limits, their sandbox and the locks that show they are alive."""
