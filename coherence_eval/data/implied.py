"""The options that a data file settles by itself, so that a run is never filed under another split or setting."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from coherence_eval.benchmarks.registry import BUILT_IN, benchmark_class, open_benchmarks
from coherence_eval.benchmarks.table_benchmark import TableBenchmark
from coherence_eval.config.options import Options, flag
from coherence_eval.data.dataset import data_files
from coherence_eval.data.tables.table import column_names
from coherence_eval.problems import DataError, UsageError


def with_implied_options(options: Options, data: Path) -> Options:
    name, given = options.selection.benchmark, options.variant
    if name.lower() not in BUILT_IN or not issubclass(kind := benchmark_class(name), TableBenchmark):
        return options
    with suppress(DataError):  # Whoever reads the data says what is wrong with it.
        file = data_files(asked := open_benchmarks(name, given)[0], data)[0]
        for option, value in kind.implied_options(file, column_names(file)).items():
            if open_benchmarks(name, given | {option: value})[0].variant == asked.variant:
                continue
            if given.get(option):
                raise UsageError(f"{file} is of {flag(option)} {value}, not {given[option]}: name the dataset's folder")
            options = replace(options, variant=options.variant | {option: value})
    return options
