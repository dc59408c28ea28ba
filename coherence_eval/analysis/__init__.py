"""Tables, tests and explanations, all read from result files."""
