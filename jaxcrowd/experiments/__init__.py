"""The two papers' experiments: data sets, simulated crowds, runs and sweeps."""
