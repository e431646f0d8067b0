"""Stresses, attacks and faults, as one seed plans them."""
