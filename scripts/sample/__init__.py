"""The bundled sample: its articles and drawings."""
