"""Sentences for the report that describe what ran."""

from .engine.lanes import RUN_IN, Lanes
from .intervals import FALLBACK_WIDENING, has_enough_clusters
from .mode import Mode
from .sampling import CHAINS, MAX_RHAT, MIN_ESS
from .scores import FOLDS
from .settings import Settings


def describe_intervals(lanes: Lanes, settings: Settings) -> str:
    if settings.intervals == "posterior":
        return "Intervals are plain 95% posterior intervals, which assume that the model is true."
    if not has_enough_clusters(lanes):
        return (
            "There are too few trials to measure how they vary, so intervals are 95% posterior "
            f"intervals made {FALLBACK_WIDENING:g} times as wide."
        )
    return (
        "Intervals are 95% posterior intervals, widened to a sandwich covariance clustered by "
        f"{_cluster(lanes)}, so that they respect variation between trials."
    )


def describe_fit(models: dict[str, Mode], settings: Settings, refitted: bool) -> list[str]:
    posterior = next(iter(models.values())).posterior
    lanes, data, term = posterior.lanes, posterior.lanes.data, posterior.layout.terms["lag"]
    lag = (
        "Each model estimated its own response lag"
        if term.prior is not None
        else f"The response lag was fixed at {term.shown * data.frame_rate:.4g} frames"
    )
    sentences = [
        f"Tracking ({len(set(lanes.cluster_trial))} trials at {data.frame_rate:.4g} Hz) was fitted "
        f"with linear-quadratic-Gaussian models (Straub & Rothkopf, 2022): {', '.join(models)}.",
        f"All were scored on the response given the target, over the same frames, after a run-in "
        f"of about {RUN_IN:g} s; missing samples were integrated out.",
        f"{lag}, and a constant cursor offset was allowed for.",
        "Posteriors were approximated by a Gaussian at their mode (Laplace)."
        if settings.quick
        else f"Posteriors were sampled by NUTS (Hoffman & Gelman, 2014) in NumPyro (Phan et al., "
        f"2019), with {CHAINS} chains, until R-hat was at most {MAX_RHAT} and the effective "
        f"sample size at least {MIN_ESS} for every threshold.",
        f"Models were compared by WAIC and by PSIS-LOO (Vehtari et al., 2017), with the "
        f"{_cluster(lanes)} as the unit.",
    ]
    if refitted:
        sentences.append(
            f"The Pareto k showed PSIS-LOO to be unreliable, so it was replaced by {FOLDS}-fold "
            "cross-validation at the posterior mode."
        )
    if not settings.keep_all:
        sentences.append("Trials without tracking, and frames after a cursor jump, were left out.")
    return [*sentences, describe_intervals(lanes, settings)]


def _cluster(lanes: Lanes) -> str:
    whole = len(set(lanes.cluster_trial)) == len(lanes.cluster_trial)
    return "trial" if whole else "stretch of a trial"
