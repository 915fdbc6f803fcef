from .data.rows import Rows
from .federation.a2g import A2G, Trust
from .federation.aggregation import (
    Aggregate,
    Aggregator,
    BroadcastingAggregator,
    Participant,
    ServerState,
    Update,
)
from .federation.angle_encodings import BitsEncoding, PhaseEncoding
from .federation.attack import Attack, Coalition
from .federation.distance_rules import GeometricMedian, Krum
from .federation.encoding import ClassicalEncoding, Cost, Encoding, Message, Reception
from .federation.false_qos import FalseQoS
from .federation.fedadam import FedAdam
from .federation.fedavg import FedAvg, FedAvgM
from .federation.noise_weighted import NoiseWeighted, VarianceWeighted
from .federation.outgoing import Outgoing
from .federation.poisoning import LabelFlip, LittleIsEnough, RandomStep, SignFlip
from .federation.qos import QoS
from .federation.robust import Median, TrimmedMean
from .federation.scaffold import Scaffold
from .federation.summing import SummingAggregator, WeightedSum
from .federation.update_encodings import DirectionsEncoding, UpdateEncoding
from .geometry import Euclidean, Sphere, Torus
from .models.frameworks.adapters import from_pennylane, from_torch
from .models.interface import Processor
from .training.calibrated import CalibratedSpsa
from .training.duqfl import DuqflProx
from .training.full_batch import FullBatch
from .training.interface import LocalProblem, LocalResult, Trainer
from .training.trainers import Adam, Sgd, Spsa

__all__ = [
    "A2G",
    "Adam",
    "Aggregate",
    "Aggregator",
    "Attack",
    "BitsEncoding",
    "BroadcastingAggregator",
    "CalibratedSpsa",
    "ClassicalEncoding",
    "Coalition",
    "Cost",
    "DirectionsEncoding",
    "DuqflProx",
    "Encoding",
    "Euclidean",
    "FalseQoS",
    "FedAdam",
    "FedAvg",
    "FedAvgM",
    "FullBatch",
    "GeometricMedian",
    "Krum",
    "LabelFlip",
    "LittleIsEnough",
    "LocalProblem",
    "LocalResult",
    "Median",
    "Message",
    "NoiseWeighted",
    "Outgoing",
    "Participant",
    "PhaseEncoding",
    "Processor",
    "QoS",
    "RandomStep",
    "Reception",
    "Rows",
    "Scaffold",
    "ServerState",
    "Sgd",
    "SignFlip",
    "Sphere",
    "Spsa",
    "SummingAggregator",
    "Torus",
    "Trainer",
    "TrimmedMean",
    "Trust",
    "Update",
    "UpdateEncoding",
    "VarianceWeighted",
    "WeightedSum",
    "from_pennylane",
    "from_torch",
]
