"""``python -m bench [WORD...]``: run the benchmarks whose names hold a word, or all, and print one table."""

import importlib
import os
import pkgutil
import sys

# These can slow BLAS, which would flatter fastsr. They are read when NumPy is first imported.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)


def main(words: list[str]) -> None:
    import numpy  # noqa: F401
    from threadpoolctl import threadpool_info

    from bench import benchmarks
    from fastsr.threads import count_workers

    blas = {library.get("architecture") for library in threadpool_info()}
    pixels = "real" if os.environ.get("FASTSR_DATA") else "synthetic"
    print(f"{count_workers(None)} cores, BLAS kernel {', '.join(map(str, blas))}, {pixels} pixels\n")
    print("| job | figure | target | met | measured |\n|---|---|---|---|---|")
    for found in pkgutil.iter_modules(benchmarks.__path__):
        module = importlib.import_module(f"bench.benchmarks.{found.name}")
        for name, track in list(vars(module).items()):
            if name.startswith("track_") and (not words or any(w in f"{found.name}.{name}" for w in words)):
                for figure in track.figures():
                    limits = (("at least", figure.at_least), ("at most", figure.at_most))
                    target = ", ".join(f"{side} {limit:g}" for side, limit in limits if limit is not None)
                    met = "" if not target else "yes" if figure.met else "**no**"
                    value = f"{float(f'{figure.value:.3g}'):g} {figure.unit}"
                    print(f"| {figure.job} | {value} | {target} | {met} | {figure.detail} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
