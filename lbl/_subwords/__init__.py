"""Better vectors from spelling, fitted after training. fit.py has the mathematics."""
