"""Each benchmark's protocol as its authors have it. The wording is read from the user's clone of their code."""
