"""Run files and the results folder. No JAX is needed to read them."""
