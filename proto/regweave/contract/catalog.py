"""Every analysis that regweave offers."""

from regweave.contract.analysis import Analysis
from regweave.contract.inference import INFER, THRESHOLD
from regweave.contract.options import AnalysisOptions
from regweave.contract.result import Result

AnyAnalysis = Analysis[AnalysisOptions, Result]

ANALYSES: dict[str, AnyAnalysis] = {"infer": INFER, "threshold": THRESHOLD}
SERVICES = tuple(dict.fromkeys(analysis.service for analysis in ANALYSES.values()))
