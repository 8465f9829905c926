"""The files of an analysis, read as a user would: by pandas, ArviZ and a real browser."""

import re
import warnings
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from followspot.analysis.core.data import Exclusion
from followspot.analysis.core.findings import Kind
from followspot.analysis.thresholds.group import pool
from followspot.analysis.thresholds.pages import prose
from followspot.analysis.thresholds.pages.group_page import write_group_page
from followspot.analysis.thresholds.pages.methods import methods
from followspot.analysis.thresholds.results import Analysis
from followspot.analysis.tracking.settings import Settings
from followspot.base.errors import UserError

AWKWARD = {"<script>alert(1)</script>": 4.0, "=1+1": 10.0, "$x^$": 25.0}


def alone(result, **settings):
    return Analysis({result.name: result}, Settings(**settings))


@pytest.fixture(scope="module")
def study(made_up):
    people = [made_up("../<b>", sigma=AWKWARD), made_up("=2", sigma=AWKWARD, rate=120.0, seed=1)]
    failures = (Exclusion("03", "The response never moves."),)
    return Analysis({p.name: p for p in people}, Settings(), pool(people), failures)


@pytest.fixture(scope="module")
def out(study, tmp_path_factory):
    return study.save(tmp_path_factory.mktemp("study"), workers=1).parent


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def test_the_tables_have_the_documented_columns(out):
    headers = {
        "thresholds": "participant,task,model,condition,axis,sigma,sigma_low,sigma_high,sigma_60hz,"
        "psychometric_sd,unit,frame_rate,headline",
        "parameters": "participant,model,parameter,condition,axis,mean,low,high,unit",
        "models": "participant,model,waic,elpd_loo,elpd_diff_se,max_pareto_k,akaike_weight,"
        "max_rhat,min_ess,divergences",
    }
    for name, header in headers.items():
        assert (out / f"{name}.csv").read_text().startswith(header)
    table = pd.read_csv(out / "thresholds.csv")
    assert set(table["condition"]) == {"<script>alert(1)</script>", "'=1+1", "$x^$"}
    assert set(table.loc[table["headline"], "model"]) == {"inertial", "psignifit"}
    fast = table[table["participant"] == "'=2"]
    assert len(fast) and np.allclose(fast["sigma_60hz"], fast["sigma"] / np.sqrt(2))
    assert "never moves" in (out / "exclusions.csv").read_text()


def test_posteriors_open_in_arviz(made_up, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        import arviz

    result = made_up(sigma=AWKWARD, axes=("x", "y"), tasks=("tracking",))
    alone(result).save(tmp_path)
    fit = result.tracking.fits["inertial"]
    tree = arviz.from_netcdf(tmp_path / "posteriors" / "01.inertial.nc")
    sigma = tree.posterior["sigma"].sel(condition="=1+1", axis="y")
    assert np.array_equal(sigma.values.ravel(), fit.sigma["=1+1", "y"].draws)
    assert tree.posterior["tau"].dims == ("chain", "draw")
    assert len(arviz.summary(tree)) == len(fit.estimates)
    assert len(arviz.loo(tree, pointwise=True).pareto_k) == len(result.tracking.data.trials)


def test_labels_stay_text_in_figures(out):
    figure = ElementTree.parse(out / "participants" / "b" / "figures" / "correlograms.svg")
    texts = {element.text for element in figure.iter("{http://www.w3.org/2000/svg}text")}
    assert {"Condition =1+1", "$x^$"} <= texts
    assert not list(figure.iter("{http://www.w3.org/2000/svg}script"))


@pytest.mark.parametrize("width", [1200, 360])
def test_pages_work_offline_and_fit_the_screen(out, browser, width):
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    events, requests = [], []
    for event in ("dialog", "pageerror", "console", "requestfailed"):
        page.on(event, lambda what: events.append(what))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((out / "report.html").as_uri())
    assert "03" in page.inner_text(".notice")
    for figures, link in ((2, "../<b>"), (7, None)):
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == figures
        assert page.locator("script").count() == 0
        assert page.get_by_text("<script>alert(1)</script>").count() > 0
        assert page.locator(".answer").bounding_box()["y"] < 400
        if link:
            page.get_by_role("link", name=link).first.click()
            page.wait_for_url("**/participants/**")
    assert page.locator("h2").all_inner_texts()[:3] == ["Findings", "Contrasts", "Data quality"]
    assert "Statistics and Computing" in page.inner_text("main")
    assert not events
    assert all(url.endswith("report.html") or url.startswith("data:") for url in requests)


def test_a_printed_report_loses_nothing(out, browser):
    a4_within_margins = 672
    page = browser.new_page(viewport={"width": a4_within_margins, "height": 1000})
    page.goto((out / "participants" / "b" / "report.html").as_uri())
    page.emulate_media(media="print")
    edges = "[...document.querySelectorAll('table, img')].map(e => e.getBoundingClientRect().right)"
    assert max(page.evaluate(edges)) <= a4_within_margins + 1
    assert page.evaluate("document.querySelector('details table').checkVisibility()")
    assert 3 <= len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) <= 9


@pytest.mark.parametrize(
    ("ratio", "verdict"), [(1.0, "agree within"), (2.4, "higher"), (0.5, "lower")]
)
def test_the_opening_gives_the_verdict_the_published_value_and_the_caveat(made_up, ratio, verdict):
    result = made_up(ratio=ratio)
    assert verdict in prose.answer(result)
    published = prose.published_value(result, Settings())
    assert "subjective" in published and f"{8 * ratio:.3g}"[:3] in published
    assert "not yet been validated against human 2IFC data" in published


def test_a_shorter_integration_time_is_worked_out(made_up):
    text = " ".join(prose.ratio_assumptions(made_up(ratio=0.5).comparison, 0.25, 15))
    assert re.search(r"at 125 ms it would be 0\.7[01], not 0\.50\. It would be 1 at 6[23] ms", text)


def test_an_untracked_condition_has_no_threshold(made_up):
    analysis = alone(made_up(untracked=(("25", "x"),)))
    rows = analysis.thresholds.query("task == 'tracking' and condition == '25'")
    assert len(rows) == 3 and rows["sigma"].isna().all() and set(rows["note"]) == {"not tracked"}
    assert "not tracked in condition 25" in analysis.summary()
    assert "not tracked" in [text.get_text() for text in analysis.plot_thresholds().axes[0].texts]


def test_a_fit_that_did_not_converge_never_leads(made_up, tmp_path):
    result = made_up(tasks=("tracking",), diverged=("kalman", "subjective", "inertial"))
    analysis = alone(result)
    assert not analysis.thresholds["headline"].any()
    html = analysis.save(tmp_path).read_text()
    assert "Tracking gives no threshold" in html and "did not converge" in html


def test_2ifc_alone_with_no_interval_names_the_flag(made_up, tmp_path):
    analysis = alone(made_up(tasks=("2ifc",), interval=None, rehearsal=True))
    html = analysis.save(tmp_path).read_text()
    assert "--interval" in html and "Rehearsal" in html and "Tracking fits" not in html
    table = pd.read_csv(tmp_path / "thresholds.csv")
    assert table["sigma"].isna().all() and table["psychometric_sd"].notna().all()
    with pytest.raises(UserError, match="no tracking fit"):
        analysis.plot_models()


def test_every_plot_method_draws(study):
    for name in ("thresholds", "parameters", "models", "posterior", "correlograms", "traces"):
        assert getattr(study, f"plot_{name}")("=2").axes[0].has_data()
    assert study.plot_psychometric("=2")._repr_png_().startswith(b"\x89PNG")
    assert study.plot_group().axes[0].has_data() and len(study.plot_agreement().axes) == 2
    with pytest.raises(UserError, match="Name one of the participants"):
        study.plot_thresholds()
    study.summary().encode("cp1252")


def test_a_condition_that_lost_all_its_trials_is_named(made_up):
    result = made_up(sigma={"11": 4.0, "17": 10.0})
    read = replace(result.participant, tracking=made_up().tracking.data)
    assert (
        "trial of condition 25 was left out" in alone(replace(result, participant=read)).summary()
    )


def test_checks_are_not_called_sound_when_no_fit_converged(made_up):
    result = made_up(diverged=("kalman", "subjective", "inertial"))
    passed = replace(result.tracking, data_checks=(Kind("Attention", "pass", "Kept up.")(),))
    assert "attention: Convergence" in prose.check_tally(replace(result, tracking=passed))


def test_the_methods_name_the_model_reported_and_do_not_credit_ours_to_the_paper(made_up):
    text = " ".join(methods([made_up(loose=("11",))], Settings()))
    assert "followspot's own" in text and "those of the inertial model" in text
    assert "in which the data constrained both" in text


def test_a_study_with_nothing_in_common_claims_no_pooling(made_up, tmp_path):
    people = [made_up("a", sigma={"1": 5.0}), made_up("b", sigma={"2": 5.0})]
    people = [replace(person, choices=None) for person in people]
    analysis = Analysis({p.name: p for p in people}, Settings(), pool(people))
    write_group_page(tmp_path, analysis, analysis.group, {"a": "a", "b": "b"})
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "none is pooled" in html
    assert "was pooled" not in html and "σ is ." not in html
