"""Fuzz everything that decodes a server's bytes, starting from the test vectors.

    pip install atheris
    python fuzz.py -max_total_time=600

The arguments are libFuzzer's. A failing input is saved as crash-HASH, and `python fuzz.py crash-HASH` runs it
again.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris  # type: ignore[import-not-found, import-untyped, unused-ignore]

MODULES = ["network", "protocol", "schema", "session", "walk", "watched", "wire"]
with atheris.instrument_imports(include=MODULES):
    import vectors


def main() -> None:
    program, *arguments = sys.argv
    with TemporaryDirectory() as corpus:
        for number, sample in enumerate(vectors.samples()):
            Path(corpus, str(number)).write_bytes(sample)
        if all(argument.startswith("-") for argument in arguments):
            arguments.append(corpus)
        atheris.Setup([program, "-rss_limit_mb=512", "-timeout=30", *arguments], vectors.check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
