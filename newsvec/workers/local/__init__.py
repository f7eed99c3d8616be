"""The runtime for one machine: a thread for each stage, and one transaction for all."""
