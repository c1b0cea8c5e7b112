"""The audit's false alarms on clean grouped tables, and its power for each kind of leak.

Run as `python -m tests.benchmarks.audit_errors [clean tables] [tables for each leak and size]
[first seed of the clean tables] [most CPU seconds for them]`.
"""

import sys
import time
from collections import Counter

import numpy as np
import pandas as pd

from kit.leakage import audit
from kit.leakage.statistics import proportion
from tests.leakage.tables import PLANTERS, clean_table, leaky_table, split_by_patient


def declared(frame, options, seed):
    return audit(frame, **options)


def undeclared(frame, options, seed):
    return audit(frame.rename(columns={"patient": "k"}), target="y")


def with_test(frame, options, seed):
    train, test = split_by_patient(frame, np.random.default_rng(seed))
    return audit(train, target="y", group="patient", test=test) if train["y"].any() else None


def false_alarms(most_tables, first_seed, most_seconds):
    ways = {"all declared": declared, "nothing declared": undeclared, "with a test": with_test}
    leaks, seen = Counter(), {way: Counter() for way in ways}
    n_tables, audited, start = 0, Counter(), time.process_time()
    while n_tables < most_tables and time.process_time() - start < most_seconds:
        seed, n_tables = first_seed + n_tables, n_tables + 1
        frame, options = clean_table(seed)
        for way, run in ways.items():
            if result := run(frame, options, seed):
                audited[way] += 1
                leaks[way] += bool(result.leaks)
                seen[way].update({(f.severity, f.check) for f in result.findings})
    print(
        f"Of {n_tables} clean tables from seed {first_seed} ({time.process_time() - start:.0f} s)"
    )
    for way in ways:
        print(f"  {way} ({audited[way]}): any leak in {proportion(leaks[way], audited[way]):.1%}")
        print("   ", ", ".join(f"{s} {c} {n}" for (s, c), n in sorted(seen[way].items())))


def power(n_tables):
    found = pd.DataFrame(0, index=list(PLANTERS), columns=[100, 300, 1000])
    for check in found.index:
        severity = "warning" if check in ("groups", "time") else "leak"
        for n_patients in found.columns:
            for seed in range(n_tables):
                frame, options = leaky_table(check, seed, n_patients=n_patients)
                findings = audit(frame, **options).findings
                found.loc[check, n_patients] += (check, severity) in {
                    (finding.check, finding.severity) for finding in findings
                }
    print(f"Found in {n_tables} tables, by patients\n{found / n_tables}")


def main(n_clean=200, n_leaky=20, first_seed=0, most_seconds=float("inf")):
    if n_clean:
        false_alarms(n_clean, first_seed, most_seconds)
    if n_leaky:
        power(n_leaky)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
