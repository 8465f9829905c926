"""The methods text of a fit, which describes what ran."""

from ..core.wording import listing
from .fits import Fit
from .settings import ObserverSettings


def methods(fit: Fit, settings: ObserverSettings) -> str:
    design, task, names = fit.design, fit.design.task, [each.name for each in fit.estimates]
    believed = "every non-zero strength shown"
    if settings.believed_strengths is not None:
        believed = f"the strengths {listing(f'{each:g}' for each in settings.believed_strengths)}"
    sentences = [
        "Decisions were modelled with the POMDP observer of Khalvati & Rao (2015), which held "
        f"{believed} equally likely."
    ]
    if design.kind == "single-look":
        sentences.append(
            "With no times to go on, each trial was taken as one Gaussian observation."
        )
    else:
        sentences.append(
            f"It took a Gaussian observation every {1000 * task.step:.3g} ms, and its optimal "
            "policy was found by backward induction on a grid."
        )
    if task.timed:
        sentences.append(
            f"Rewards were discounted by {task.discount:g} per second, a choice was forced at "
            f"{task.horizon:g} s, and non-decision time was Gaussian."
        )
    elif len(settings.durations):
        sentences.append(
            f"Durations were not recorded: {len(task.durations)} equally likely values from "
            f"{min(task.durations):.3g} to {max(task.durations):.3g} s were assumed."
        )
    elif design.kind == "fixed-duration":
        sentences.append("It knew how durations were distributed, and could stop sampling early.")
    if "prior_weight" in names:
        sentences.append(
            "In each block it believed a fixed fraction (prior_weight) of the base rate's "
            "departure from one half; learning within a block was not modelled."
        )
    if "sampling_cost" in names:
        sentences.append(f"Trials were linked by a wait of {settings.wait:g} s.")
    if settings.policies == "separate":
        sentences.append(
            "Accuracy and time came from an experimenter's POMDP that knew each trial's strength "
            "and had its own policy, and confidence from the decision maker's."
        )
    sentences.append(
        f"Parameters were fitted to each trial's choice{' and reaction time' * task.timed} by "
        "maximum likelihood with weak priors; 95% intervals come from a sandwich covariance."
    )
    if "sure_reward" in names:
        sentences.append("The sure option was taken when belief was below its fitted reward.")
    if fit.rating_map is not None:
        sentences.append(
            "Reports of confidence were not fitted: belief was mapped onto them by the monotone "
            "function that reproduces their overall distribution."
        )
    return " ".join(sentences)
