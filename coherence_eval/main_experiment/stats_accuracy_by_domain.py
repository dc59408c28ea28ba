"""Exact and Kendall scores by domain."""

import sys

from coherence_eval.cli.exits import guarded
from coherence_eval.main_experiment.accuracy_table import print_table

if __name__ == "__main__":
    sys.exit(guarded(lambda: print_table("domain")))
