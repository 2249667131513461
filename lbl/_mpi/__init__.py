"""One model trained by several MPI ranks. merging.py and schedule.py describe the method."""
