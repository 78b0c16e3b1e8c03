"""How good the answers and the annotators are: NumPy on the host, in memory linear in answers."""
