"""Whole engines, from their ordinary wheels, serving tiny generated models on CPU."""
