"""The files that `eval.py --paper` writes."""

import inspect
import io
import json
from base64 import b64encode
from dataclasses import asdict
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from unionjax.env import VERSION, Organisation
from unionjax.evaluation.paper import learning, outcomes
from unionjax.evaluation.paper.claims import NAMES, claims
from unionjax.evaluation.paper.experiments import Results
from unionjax.evaluation.paper.findings import findings
from unionjax.evaluation.paper.tables import TABLE_NAMES, tables
from unionjax.evaluation.paper.verdicts import sign
from unionjax.evaluation.results import is_results_file
from unionjax.files.atomic import write_files
from unionjax.files.ownership import containing, csv_with_columns, refuse_to_overwrite

PAGE, RESULTS = "report.html", "results.json"
PICTURE_MARK = "unionjax eval --paper"
FIGURES = {
    "figure2": outcomes.conflict_graph,
    "figure3": learning.updates,
    "figure4": learning.attribution,
    "figure5": learning.hidden_state,
    "figure6": learning.progress,
    "figure7": outcomes.times,
    "figure8": outcomes.scenarios,
    "timeline": outcomes.timeline,
    "tradeoff": outcomes.tradeoff,
}
"""Each function's docstring is its caption."""


def check_folder(folder: Path) -> None:
    """Raise `InputError` if the report would replace a file that is not a report's."""
    refuse_to_overwrite(folder / PAGE, containing("<title>unionjax: the study's experiments"))
    refuse_to_overwrite(folder / RESULTS, is_results_file)
    for name in TABLE_NAMES:
        refuse_to_overwrite(folder / f"{name}.csv", csv_with_columns(["scenario", "agent", "loss_difference_ci95"]))
    page = (folder / PAGE).read_bytes() if (folder / PAGE).exists() else b""
    for name in FIGURES:
        refuse_to_overwrite(folder / f"{name}.png", lambda png: PICTURE_MARK.encode() in png or b64encode(png) in page)


def write_report(results: Results, folder: Path, device: str) -> None:
    """Write the page, and its tables, figures and results as files of their own."""
    pictures, all_tables = {name: _png(name, results) for name in FIGURES}, tables(results)
    all_claims = claims(results)
    template = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True).get_template(PAGE)
    page = template.render(
        design=results.design,
        device=device,
        versions=f"unionjax {results.of('greedy').package_version}, environment version {VERSION}",
        steps={name: logs[0][-1]["steps"] for name, logs in results.logs.items() if logs},
        findings=findings(results, all_claims),
        claims=all_claims,
        tables=all_tables,
        figures={name: (inspect.getdoc(FIGURES[name]), b64encode(png).decode()) for name, png in pictures.items()},
        names=NAMES,
        sign=sign,
    )
    rows = [
        one.as_row(agent, scenario, density, organisation=asdict(Organisation()))
        for (scenario, density, agent), one in results.evaluations.items()
    ]
    files = {f"{name}.png": picture for name, picture in pictures.items()}
    files |= {f"{name}.csv": table.csv().encode() for name, table in all_tables.items()}
    files |= {PAGE: page.encode(), RESULTS: json.dumps(rows, indent=1).encode()}
    check_folder(folder)  # again, since the experiments can take hours
    write_files({folder / name: content for name, content in files.items()})


def _png(name: str, results: Results) -> bytes:
    picture = io.BytesIO()
    FIGURES[name](results).savefig(picture, format="png", dpi=110, metadata={"Software": PICTURE_MARK})
    return picture.getvalue()
