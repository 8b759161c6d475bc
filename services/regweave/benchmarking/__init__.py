"""Co-expression measures scored by mutual rank, after BenchCoexp."""

from regweave.benchmarking._benchmark import benchmark
from regweave.benchmarking._plugins import measure, preprocessor
from regweave.contract.benchmarking import BenchmarkResult

__all__ = ["BenchmarkResult", "benchmark", "measure", "preprocessor"]
