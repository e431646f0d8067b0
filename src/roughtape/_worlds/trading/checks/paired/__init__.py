"""The checks that compare a run with its placebos."""
