"""The mathematics: arrays in, numbers out. It knows no environment."""

from regret_envs.certificate.certifying import certify
from regret_envs.certificate.confidence import ConfidenceBound
from regret_envs.certificate.fields import Cause, Certificate, Term
from regret_envs.certificate.references import CustomReference, OpponentSoftmax, PrintedSoftmax, Softmax

__all__ = [
    "Cause",
    "Certificate",
    "ConfidenceBound",
    "CustomReference",
    "OpponentSoftmax",
    "PrintedSoftmax",
    "Softmax",
    "Term",
    "certify",
]
