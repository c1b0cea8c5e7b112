"""False alarms on clean grouped tables and power for each kind of leak, beside leaklens-ml.

Its arguments are the clean tables, the tables for each leak and size, and the clean ones' first
seed. The audit's rules were developed on seeds below the default.
"""

import sys
import warnings
from collections import Counter

import numpy as np
import pandas as pd

from kit.leakage import audit
from kit.metrics.estimate import proportion
from tests.benchmarks._common import on_every_core, peer
from tests.leakage.tables import PLANTERS, clean_table, leaky_table, split_by_patient

SIZES = [100, 300, 1000]
# leaklens tests each column alone, so only the one that holds the fault need be shown to it.
PLANTED_IN = {
    "identifier": "patient",
    "source": "site",
    "time": "date",
    "proxy": "treatment",
    "missingness": "size",
}


def ours(frame, **options):
    return {(finding.severity, finding.check) for finding in audit(frame, **options).findings}


def alarms_on(seed):
    """Each tool's kinds of finding. leaklens is called as its command is with `--group`."""
    from leaklens import leakage as lens

    frame, options = clean_table(seed)
    with warnings.catch_warnings(action="ignore"):  # of its folds without a positive row
        theirs = lens.scan(frame, "y") + lens.group_risk(frame, "patient")
    seen = {
        ("kit", "all declared"): ours(frame, **options),
        ("kit", "nothing declared"): ours(frame.rename(columns={"patient": "k"}), target="y"),
        ("leaklens", "group declared"): {(finding.severity, finding.kind) for finding in theirs},
    }
    train, test = split_by_patient(frame, np.random.default_rng(seed))
    if train["y"].any():
        seen["kit", "with a test"] = ours(train, target="y", group="patient", test=test)
    return seen


def false_alarms(n_tables, first_seed):
    tables = on_every_core(alarms_on, [[first_seed + n] for n in range(n_tables)])
    print(f"Of {n_tables} clean tables from seed {first_seed:,}")
    for tool, way in sorted(set().union(*tables)):
        found = [table[tool, way] for table in tables if (tool, way) in table]
        worst = "leak" if tool == "kit" else "high"
        leaks = sum(any(severity == worst for severity, _ in kinds) for kinds in found)
        rate = proportion(leaks, len(found))
        print(f"  {tool}, {way}: '{worst}' in {leaks} of {len(found)}, {rate:.1%}")
        counts = Counter(kind for kinds in found for kind in kinds)
        print("   ", ", ".join(f"{s} {check} {n}" for (s, check), n in sorted(counts.items())))


def peers_findings(check, frame, test):
    """What leaklens says of the planted fault; None where it does not look."""
    from leaklens import leakage as lens

    if check in PLANTED_IN:
        return lens.single_feature_leaks(frame[[PLANTED_IN[check], "y"]], "y")
    if check == "overlap":
        return lens.group_overlap(frame, test, "patient")
    if check == "duplicates":  # it compares whole rows, so the copies' new IDs would hide them
        return lens.split_overlap(frame.drop(columns=["patient", "record_id"]), test)
    return None


def found_in(check, n_patients, seed):
    frame, options = leaky_table(check, seed, n_patients=n_patients)
    severity = "warning" if check in ("groups", "time") else "leak"
    found = {"check": check, "patients": n_patients}
    found["kit"] = (severity, check) in ours(frame, **options)
    if (findings := peers_findings(check, frame, options.get("test"))) is not None:
        found["leaklens, any severity"] = bool(findings)
    return found


def power(n_tables):
    jobs = [(check, n, seed) for check in PLANTERS for n in SIZES for seed in range(n_tables)]
    found = pd.DataFrame(on_every_core(found_in, jobs)).set_index(["check", "patients"])
    table = found.astype(float).pivot_table(index="check", columns="patients", sort=False)
    print(f"Found in {n_tables} tables, by patients")
    print(table.to_string(float_format="{:.0%}".format, na_rep="-"))


def main(n_clean=200, n_leaky=20, first_seed=1_000_000):
    print("Peer:", peer("leaklens-ml"))
    if n_clean:
        false_alarms(n_clean, first_seed)
    if n_leaky:
        power(n_leaky)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
