"""Model selection by stochastic complexity: which Markov model describes a sequence best."""

from jmcode.analysis.comparison import analyze
from jmcode.analysis.results import Analysis, Candidate, Context

__all__ = ["Analysis", "Candidate", "Context", "analyze"]
