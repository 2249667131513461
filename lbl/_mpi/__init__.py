"""One model trained by several MPI ranks. docs/mpi.md describes the method."""
