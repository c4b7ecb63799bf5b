"""The files that `eval.py --paper` writes."""

import inspect
import io
import json
from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from unionjax.evaluation.paper import learning, outcomes
from unionjax.evaluation.paper.claims import NAMES, claims
from unionjax.evaluation.paper.experiments import Results
from unionjax.evaluation.paper.tables import tables
from unionjax.evaluation.paper.verdicts import sign
from unionjax.files.atomic import write_files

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


def write_report(results: Results, folder: Path, device: str) -> None:
    pictures, all_tables = {}, tables(results)
    for name, draw in FIGURES.items():
        draw(results).savefig(picture := io.BytesIO(), format="png", dpi=110)
        pictures[name] = picture.getvalue()
    template = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True).get_template("report.html")
    page = template.render(
        plan=results.plan,
        device=device,
        steps={name: logs[0][-1]["steps"] for name, logs in results.logs.items() if logs},
        bound=results.bound,
        claims=claims(results),
        tables=all_tables,
        figures={name: (inspect.getdoc(FIGURES[name]), b64encode(png).decode()) for name, png in pictures.items()},
        names=NAMES,
        sign=sign,
    )
    rows = [one.as_row(agent, scenario, density) for (scenario, density, agent), one in results.evaluations.items()]
    texts = {f"{name}.csv": table.csv() for name, table in all_tables.items()}
    texts |= {"report.html": page, "results.json": json.dumps(rows, indent=1)}
    files = {f"{name}.png": picture for name, picture in pictures.items()} | {n: t.encode() for n, t in texts.items()}
    write_files({folder / name: content for name, content in files.items()})
