"""Measuring the product, with default settings, on the rigs of the proving ground."""
