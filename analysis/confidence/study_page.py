"""The summary of many people's fits."""

import pandas as pd

from ..core.wording import number
from ..document.page import Block, Picture, Table
from .figures import plot_study
from .fits import Study
from .models import MODELS


def study_blocks(study: Study) -> list[Block]:
    """Which models lead, how data and models compare on average, and how the parameters spread."""
    caption = (
        "Points against strength are means of the participants, with 95% intervals across them, "
        "and lines are means of their leading models. The area under the type-2 ROC has a point "
        "for each fit."
    )
    figure = plot_study(study)
    blocks: list[Block] = [] if figure is None else [Picture("study", figure, caption)]
    return [*blocks, *_models(study.models), _parameters(study.parameters)]


def _models(models: pd.DataFrame) -> list[Block]:
    if models["model"].nunique() == 1:
        return []
    best = models.groupby(["participant", "condition"])["bic"].transform("min")
    groups = models.assign(behind=models["bic"] - best).groupby("model")
    table = pd.DataFrame(
        {
            "Fits": groups.size(),
            "Leads": groups["leads"].sum(),
            "Median BIC behind": groups["behind"].median().map("{:.1f}".format),
        }
    )
    table = table.reindex([name for name in MODELS if name in table.index])
    caption = (
        "How often each model has the lowest BIC, and how far it typically is from the lowest."
    )
    return [Table(table.reset_index(names="Model"), caption)]


def _parameters(parameters: pd.DataFrame) -> Table:
    rows = [
        (*key, len(values), *map(number, values.quantile([0.5, 0.25, 0.75])))
        for key, values in parameters.groupby(["condition", "model", "parameter"], sort=False)[
            "median"
        ]
        if len(values) > 1 and not key[2].startswith("criterion")
    ]
    columns = ["Condition", "Model", "Parameter", "Fits", "Median", "25%", "75%"]
    table = pd.DataFrame(rows, columns=columns).sort_values("Condition", kind="stable")
    caption = (
        "The spread of the estimates across people. The paper's model, pomdp, is fitted to "
        "everyone; another counts only those for whom it leads."
    )
    return Table(table if table["Condition"].any() else table.drop(columns="Condition"), caption)
