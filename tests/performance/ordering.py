"""Ordering: speed beside gradient descent, accuracy beside a PCA angle, and false verdicts."""

import os
from collections import Counter
from pathlib import Path

import numpy as np

from regweave.contract.workers import Threads
from regweave.ordering import order
from regweave.ordering.simulation import simulate
from tests.performance import autoencoder
from tests.performance.measure import command, show, timed
from tests.services.ordering import cases, reference
from tests.support import Server

ERRORS = {"mouse_liver": 1.4, "human_cortex": 2.1, "mouse_organs": 1.2, "mouse_scn": 1.2}


class Timed(Threads):
    """One thread, with the CPU seconds that each kind of shard took."""

    def __init__(self):
        super().__init__(1)
        self.seconds = Counter()

    def map(self, shard, tasks):
        def measured(*args):
            outputs = []
            self.seconds[shard.__name__] += timed(lambda: outputs.append(shard(*args))).cpu
            return outputs[0]

        return super().map(measured, tasks)


def one_ordering(data, seeds, method):
    runs = [Timed() for _ in range(5)]
    for workers in runs:
        order(data, seeds=seeds, method=method, backgrounds=0, n_folds=2, workers=workers)
    return np.median([workers.seconds["fit_all"] for workers in runs])


def real_sets(folder):
    autoencoder.train(np.eye(12, 3), 1, 0)
    for name in cases.REAL_SETS:
        data, seeds, sheet = cases.real_set(folder, name)
        kept = order(data, seeds=seeds, method="cyclops", backgrounds=0).seeds.query("kept")
        x = np.ascontiguousarray(reference.eigengenes(data.loc[kept["gene"]].to_numpy()).T)
        losses = []
        plain = timed(lambda: losses.append(autoencoder.train(x, 40, 0))).cpu  # noqa: B023
        logs = data.loc[order(data, seeds=seeds, backgrounds=0).seeds.query("kept")["gene"]]
        hours = sheet.set_index("sample")["hour"][data.columns] * cases.TURN / 24
        angle = cases.pca_angle(logs.add(0.01 * logs.mean(axis=1), axis=0))
        show(f"{name}: error of a PCA angle", cases.median_error(angle, hours), "h")
        show(f"{name}: gradient descent, 40 trials, to a loss of {losses[0]:.5f}", plain, "CPU-s")
        for method, gain in (("cyclops", 30), ("ring", 15)):
            one, workers = one_ordering(data, seeds, method), Timed()
            given = {"sheet": sheet, "hours": "hour", "method": method, "workers": workers}
            summary = order(data, seeds=seeds, **given).summary
            many = workers.seconds["score_backgrounds"]
            show(f"  {method}: one ordering", one, "CPU-s", at_most=0.03)
            show("    against gradient descent", plain / one, "times", at_least=gain)
            show(f"    200 backgrounds, p = {summary['p']:.2g}", many, "CPU-s", at_most=5)
            show("    against gradient descent", 200 * plain / many, "times", at_least=gain)
            target = {"at_most": ERRORS[name]} if method == "ring" else {}
            show("    median error", summary["median_error_hours"], "h", **target)


def with_organs(folder):
    data, seeds, sheet = cases.real_set(folder, "mouse_organs")
    summary = order(data, seeds=seeds, sheet=sheet, hours="hour", covariate="organ").summary
    show("mouse_organs with its covariate", summary["median_error_hours"], "h", at_most=1.05)


def large(folder):
    def written(genes, samples, seeds):
        data = simulate(genes=genes, cycling=seeds, samples=samples).expression
        data.iloc[:seeds] *= 10  # So that --max-seeds keeps them.
        data.to_csv(folder / "matrix.csv", float_format="%.5g")
        (folder / "seeds.txt").write_text("\n".join(data.index[:seeds]))
        return data, ["order", folder / "matrix.csv", "--seeds", folder / "seeds.txt"]

    out = ["-o", folder / "out"]
    _, words = written(20_000, 100, 200)
    show("20,000 genes, 100 samples, 200 seeds: command", command(*words, *out).wall, "s")
    with Server(folder) as server:
        command(*words, *out, env=server.env)
        show("  with --server", command(*words, *out, env=server.env).wall, "s")
    data, words = written(20_000, 1000, 2000)
    for method in ("ring", "cyclops"):
        cost = command(*words, "--method", method, "--backgrounds", 0, *out)
        show(f"20,000 x 1,000, 2,000 seeds, {method}, no backgrounds", cost.wall, "s", at_most=10)
        show("  memory", cost.megabytes, "MB", at_most=1500)
        workers, seeds = Timed(), data.index[:2000]
        order(data, seeds=seeds, method=method, backgrounds=19, n_folds=2, workers=workers)
        show("  one ordering", workers.seconds["fit_all"], "CPU-s", at_most=1.5)
        show("  one background", workers.seconds["score_backgrounds"] / 19, "CPU-s")
    _, words = written(2000, 10_000, 200)
    cost = command(*words, "--backgrounds", 0, *out)
    show("2,000 x 10,000, 200 seeds, no backgrounds", cost.wall, "s")
    show("  memory", cost.megabytes, "MB")


def accuracy():
    designs = {
        "a clean cycle": {},
        "18 samples, 22 seeds": {"genes": 22, "cycling": 22, "samples": 18},
        "a weak cycle": {"cycling": 30, "amplitude": 0.8},
        "three donor factors": {"samples": 100, "factors": 3},
        "factors stronger than the cycle": {"samples": 150, "factors": 2, "strength": 1.5},
    }
    for name, design in designs.items():
        errors = []
        for data, truth in (cases.with_a_cycle(seed, **design) for seed in range(20)):
            ring = order(data, seeds=data.index, backgrounds=0, n_folds=2).samples["phase"]
            errors.append([cases.median_error(p, truth) for p in (ring, cases.pca_angle(data))])
        ring, pca = np.mean(errors, axis=0)
        show(f"{name}: error, where a PCA angle has {pca:.2f}", ring, "h")
    errors = [
        cases.median_error(
            order(d, seeds=d.index, sheet=s, covariate="site", backgrounds=0).samples["phase"], t
        )
        for d, s, t in map(cases.two_sites, range(20))
    ]
    show("two sites at different hours: worst of 20 errors", max(errors), "h", at_most=1)


def verdicts():
    def share(make):
        results = (
            order(d := make(k), seeds=d.index, backgrounds=39, n_folds=2) for k in range(200)
        )
        return np.mean([result.verdict == "cycle" for result in results]) * 100

    show("called a cycle, of 200 sets: a weak cycle", share(lambda k: cases.weak_cycle(k)[0]), "%")
    for kind in cases.WITHOUT_A_CYCLE:
        found = share(lambda k: cases.without_a_cycle(kind, k))  # noqa: B023
        show(f"  {kind}", found, "%", at_most=9)


def run(folder):
    if os.environ.get("REGWEAVE_DATA"):
        real_sets(Path(os.environ["REGWEAVE_DATA"]))
        with_organs(Path(os.environ["REGWEAVE_DATA"]))
    large(folder)
    accuracy()
    verdicts()
