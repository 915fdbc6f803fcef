from .checking import check
from .checkpoints import evaluate
from .environments import environment
from .errors import InputError
from .exporting import export
from .federation.transport import Combination, Download, Transport
from .loading import load
from .prediction import predict
from .requirements import require
from .running import run
from .schema.scenario import Scenario
from .studies import sweep

__all__ = [
    "Combination",
    "Download",
    "InputError",
    "Scenario",
    "Transport",
    "check",
    "environment",
    "evaluate",
    "export",
    "load",
    "predict",
    "require",
    "run",
    "sweep",
]
