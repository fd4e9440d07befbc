"""Prints the seconds that a scenario takes from Python, on one engine and up to its summary.

The arguments are the scenario, and a folder for its results if those are wanted.
"""

import sys
import time

import paceline

scenario, *folder = sys.argv[1:]
began = time.perf_counter()
results = paceline.run(scenario, engines=1, out=next(iter(folder), None), replace=bool(folder))
assert results.summary
del results
print(time.perf_counter() - began)
