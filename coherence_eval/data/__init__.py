"""Data files and pictures: reading, checking and downloading them."""
