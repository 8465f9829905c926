"""Compare tracking and 2IFC thresholds. A short script to copy and change.

    python analysis/compare_thresholds.py [DATA [OUT]]

DATA is a folder of recordings, or a table; the results go to the folder OUT.
"""

import sys

import followspot


def main(data: str = "data", out: str = "results") -> None:
    analysis = followspot.analyze(
        data,
        out=out,
        models=["free-hand", "bounded", "subjective"],
        quick=True,  # False samples the LQG models too: slower, and the one to publish.
        progress=print,
    )
    print(analysis.summary())

    # Every table is a pandas DataFrame, and every plot_ method gives a Matplotlib figure.
    ratios = analysis.ratios
    print(ratios[ratios["condition"] == ""].drop(columns="condition").to_string(index=False))
    print(f"The report is {out}/report.html")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:3])
    except followspot.UserError as error:
        sys.exit(str(error))
