"""The benchmarks' own options as flags. Only the commands that take them pay for importing every benchmark."""

from typing import TYPE_CHECKING

from coherence_eval.benchmarks.registry import every_option

if TYPE_CHECKING:
    from coherence_eval.config.options import Checked as Variant
else:
    Variant = every_option()

__all__ = ["Variant"]
