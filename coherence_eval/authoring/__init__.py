"""Turning documents into COHERENCE items."""
