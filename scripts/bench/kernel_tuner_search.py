"""Kernel Tuner in its simulation mode, in an environment of its own. Prints the points that each seed chose as best.

python kernel_tuner_search.py CACHE STRATEGY VARIANTS SEEDS NOISE
"""

import gzip
import json
import random
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from kernel_tuner import tune_kernel


def best_point(stored: dict, strategy: str, variants: int, seed: int, noise: float) -> list[int]:
    """It sees times with as much noise as roofsweep does."""
    draw, names = random.Random(seed), stored["tune_params_keys"]
    noisy = {
        key: {name: result[name] for name in names}
        | {
            "time": result["time"]
            if isinstance(result["time"], str)
            else result["time"] * draw.lognormvariate(0, noise)
        }
        for key, result in stored["cache"].items()
    }
    random.seed(seed)
    np.random.seed(seed)
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder, "cache.json")
        cache.write_text(json.dumps(stored | {"cache": noisy}))
        results, _ = tune_kernel(
            stored["kernel_name"],
            f"__global__ void {stored['kernel_name']}() {{}}",
            stored["problem_size"],
            [],
            stored["tune_params"],
            restrictions=is_valid(names, noisy),
            cache=str(cache),
            simulation_mode=True,
            strategy=strategy,
            strategy_options={"max_fevals": variants},
            quiet=True,
        )
    timed = [result for result in results if "__error__" not in result and isinstance(result["time"], float)]
    best = min(timed, key=lambda result: result["time"])
    return [best[name] for name in names]


def is_valid(names: list[str], cache: dict):
    def holds(point: dict) -> bool:
        return ",".join(str(point[name]) for name in names) in cache

    return holds


if __name__ == "__main__":
    path, strategy, variants, seeds, noise = sys.argv[1:]
    warnings.simplefilter("ignore")
    stored = json.loads(gzip.decompress(Path(path).read_bytes()))
    print(json.dumps([best_point(stored, strategy, int(variants), seed, float(noise)) for seed in range(int(seeds))]))
