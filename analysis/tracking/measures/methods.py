"""The methods text of the measures, from what was done."""

from .correlation import SMOOTHING, WIDEST_KERNEL
from .position import MEMORY
from .resampling import DRAWS, SETTLING
from .results import Measures


def measure_methods(measures: Measures) -> str:
    cells = measures.cells.values()
    sentences = [
        f"The model-free measures leave out the first {SETTLING:g} s of each trial.",
        "Correlograms are correlations between the steps of the target and of the response "
        "at each lag, pooled over trials (after Bonnen et al., 2015).",
        f"They were smoothed with a fourth-order Gaussian kernel whose SD was {SMOOTHING:g} of the "
        f"peak's full width at half height, and at most {1000 * WIDEST_KERNEL:g} ms.",
    ]
    if not all(cell.periodic for cell in cells):
        sentences += [
            "Latency, peak and width are the lag, height and full width at half height of that "
            "peak.",
            "Gain is the sum of the weights in a regression of the response on the "
            f"target's values over the last {MEMORY[-1]:g} s.",
            "Frequency responses and coherence were estimated by Welch's method.",
        ]
    if any(cell.periodic for cell in cells):
        sentences.append(
            "For a periodic target, gain and phase were fitted at each of its frequencies by least "
            "squares. Its latency is the delay that best fitted those phases, each weighted by the "
            "power that target and response shared, and its gain is that at the lowest frequency."
        )
    counts = sorted({cell.stretches for cell in cells} - {0})
    units = ["trials"] if any(not cell.stretches for cell in cells) else []
    if counts:
        count = " to ".join(dict.fromkeys(map(str, (counts[0], counts[-1]))))
        units.append(f"{count} stretches of a condition's trials")
    sentences += [
        "RMS error is that of response minus target at the same moment.",
        f"Central 95% intervals are from {DRAWS} Bayesian bootstrap resamples of "
        f"{', or of '.join(units)}, widened for their number as Student's t is.",
    ]
    return " ".join(sentences)
