"""Result files: writing them, reading them back and summarizing them."""
