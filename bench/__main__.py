"""Run the benchmarks and print their tables."""

import argparse
import os

# These can slow BLAS, which would flatter fastsr. They are read when NumPy is first imported.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)


def main() -> None:
    from bench import page

    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only those whose module.function holds one of these")
    parser.add_argument("--page", action="store_true", help="write the tables into docs/benchmarks.md")
    arguments = parser.parse_args()
    chosen = page.choose(arguments.words)
    if not chosen:
        parser.error("no benchmark has such a name")
    if arguments.page and arguments.words:
        parser.error("--page takes the figures of one whole run")
    tables = page.run(chosen)
    print(tables)
    if arguments.page:
        page.write(tables)


if __name__ == "__main__":
    main()
