"""Generated stand-ins for data that cannot be shipped. No real person or genome is in them.

Each has a seed of its own, so that it is the same table in every run, as a file would be.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from learning.arrays import Floats, Integers
from learning.data.dataset import Dataset
from learning.data.names import natural_order
from learning.data.reading import Kmers, SourceSettings
from learning.data.sources.cells import Table
from learning.data.sources.tables import tabulate
from learning.data.steps import SEQUENCE_COLUMN

FRAUD_RATE = 0.011
SEQUENCE_LENGTH = 200

_MINUS_ONE_IS_MISSING = {
    "prev_address_months_count": 0.7,
    "current_address_months_count": 0.005,
    "bank_months_count": 0.25,
    "session_length_in_minutes": 0.002,
    "device_distinct_emails_8w": 0.001,
}
"""With the share of rows in which the value is missing."""


@lru_cache(maxsize=1)
def load_fraud_like(rows: int, site: str | None) -> Dataset:
    frame = fraud_like(rows)
    order = sorted(
        frame.columns, key=lambda name: (frame[name].dtype == "category", natural_order(name))
    )
    reading = SourceSettings(
        label="fraud_bool",
        missing={column: ["-1"] for column in _MINUS_ONE_IS_MISSING},
        negative_is_missing=("intended_balcon_amount",),
    )
    dataset = tabulate(Table.of(frame[order]), reading, site)
    return replace(dataset, notes=("fraud_like is synthetic: it stands in for real fraud data.",))


@lru_cache(maxsize=1)
def load_dna_like(rows: int, kmers: Kmers) -> Dataset:
    reading = SourceSettings(label="species", kmers=replace(kmers, column=SEQUENCE_COLUMN))
    dataset = tabulate(Table.of(dna_like(rows)), reading)
    return replace(dataset, notes=("dna_like is synthetic: it stands in for real genomes.",))


def fraud_like(rows: int) -> pd.DataFrame:
    """Account applications, with the columns and the share of fraud of Bank Account Fraud.

    Columns are noisy functions of three hidden traits. Fraud raises the first by 1.8 standard
    deviations, so no classifier's ROC-AUC can pass Φ(1.8/√2) = 0.90.
    """
    generator = np.random.default_rng(20221124)
    fraud = generator.permutation(rows) < max(round(FRAUD_RATE * rows), 2)
    risk, wealth, activity = generator.normal(size=(3, rows))
    risk += 1.8 * fraud

    def noisy(trait: Floats | float = 0.0) -> Floats:
        return 0.6 * trait + 0.8 * generator.normal(size=rows)

    def share(trait: Floats) -> Floats:
        return np.round(0.5 + 0.5 * np.tanh(0.75 * noisy(trait)), 6)

    def amount(typical: float, trait: Floats | float = 0.0) -> Floats:
        return np.round(typical * np.exp(0.5 * noisy(trait)), 6)

    def count(typical: float, trait: Floats | float = 0.0) -> Integers:
        return amount(typical, trait).round().astype(int)

    def flag(trait: Floats | float, threshold: float) -> Integers:
        return (noisy(trait) > threshold).astype(int)

    def category(names: str, trait: Floats | float = 0.0) -> "pd.Categorical[str]":
        levels = names.split()
        codes = np.digitize(noisy(trait), np.linspace(-1.5, 1.5, len(levels) + 1)[1:-1])
        return pd.Categorical.from_codes(codes, pd.Index(levels))

    table = pd.DataFrame(
        {
            "fraud_bool": fraud.astype(int),
            "income": share(wealth).round(1).clip(0.1, 0.9),
            "name_email_similarity": share(-risk),
            "prev_address_months_count": count(30, -risk),
            "current_address_months_count": count(60, wealth),
            "customer_age": 10 * count(3.3, wealth).clip(1, 9),
            "days_since_request": amount(0.02),
            "intended_balcon_amount": np.round(amount(25, wealth) - 30, 6),
            "payment_type": category("AA AB AC AD AE", risk),
            "zip_count_4w": count(1300, activity),
            "velocity_6h": amount(5000, activity),
            "velocity_24h": amount(4700, activity),
            "velocity_4w": amount(4800, activity),
            "bank_branch_count_8w": count(10, activity),
            "date_of_birth_distinct_emails_4w": count(9, -risk),
            "employment_status": category("CA CB CC CD CE CF CG", wealth),
            "credit_risk_score": np.round(130 + 70 * noisy(risk)).astype(int),
            "email_is_free": flag(risk, 0),
            "housing_status": category("BA BB BC BD BE BF BG", -risk),
            "phone_home_valid": flag(-risk, 0.2),
            "phone_mobile_valid": flag(0.0, -1),
            "bank_months_count": count(12, wealth),
            "has_other_cards": flag(wealth, 0.8),
            "proposed_credit_limit": 100 * count(5, risk),
            "foreign_request": flag(risk, 2),
            "source": pd.Categorical.from_codes(flag(0.0, 2), pd.Index(["INTERNET", "TELEAPP"])),
            "session_length_in_minutes": amount(5),
            "device_os": category("linux other x11 macintosh windows", risk),
            "keep_alive_session": flag(-risk, -0.2),
            "device_distinct_emails_8w": 1 + flag(risk, 2),
            "device_fraud_count": 0,
            "month": generator.integers(8, size=rows),
        }
    )
    for column, missing_share in _MINUS_ONE_IS_MISSING.items():
        table.loc[generator.random(rows) < missing_share, column] = -1
    return table


def dna_like(rows: int) -> pd.DataFrame:
    """Sequences of 200 bases from two made-up species, equally many of each.

    Each is a Markov chain with its own share of G and C, and its own aversion to G after C.
    The species differ in the means of both, by less than the sequences of one species vary.
    """
    generator = np.random.default_rng(20230501)
    second = np.arange(rows) % 2
    strong = np.clip(0.37 + 0.07 * second + 0.06 * generator.normal(size=rows), 0.1, 0.9)
    g_after_c = np.exp(-1.0 * second + 0.4 * generator.normal(size=rows))
    weights = np.stack([1 - strong, strong, strong, 1 - strong], axis=1)
    bases = np.zeros((SEQUENCE_LENGTH + 1, rows), np.uint8)
    for position in range(1, SEQUENCE_LENGTH + 1):
        weights[:, 2] = strong * np.where(bases[position - 1] == 1, g_after_c, 1)
        bounds = weights.cumsum(axis=1)
        bases[position] = (generator.random((rows, 1)) * bounds[:, 3:] > bounds).sum(axis=1)
    letters = np.frombuffer(b"ACGT", np.uint8)[bases[1:].T]
    return pd.DataFrame(
        {
            SEQUENCE_COLUMN: [row.tobytes().decode() for row in letters],
            "species": np.array(["species_a", "species_b"])[second],
        }
    )
