import sys

from coherence_eval.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
