"""Bags and tables, to and from episodes."""
