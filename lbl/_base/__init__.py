"""What every part needs: errors, declared options, threads, signals and the machine's limits."""
