"""The page of `evaluate`: scores, ROC, precision-recall and calibration curves, and the worst mistakes."""

import numpy as np

from dupsearch.learning.evaluation import Evaluation
from dupsearch.learning.metrics import MEASURES, Scores, sweep
from dupsearch.report.layout import page, tiles, user_text
from dupsearch.report.plots import curve

_POINTS, _BINS = 300, 10


def evaluation_report(result: Evaluation) -> str:
    """One self-contained HTML page."""
    scores = result.scores
    values = ((getattr(scores, name), label) for name, label in MEASURES.items())
    sections = [
        tiles(("–" if value is None else f"{value:.3f}", label) for value, label in values),
        f'<div class="plots">{_curves(result) if scores.auc is not None else ""}</div>',
        f'<div class="columns">{_confusion(scores)}</div>',
        _mistakes(result),
    ]
    subtitle = f"{scores.pairs:,} labelled pairs, at a threshold of {result.threshold:g}."
    return page(f"Evaluation of {result.model}", subtitle, sections)


def _curves(result: Evaluation) -> str:
    labels, probabilities, scores = result.labels, result.probabilities, result.scores
    _, hits, alarms = sweep(labels, probabilities)
    kept = np.unique(np.linspace(0, len(hits) - 1, _POINTS).round().astype(int))
    recall, fallout, precision = hits[kept] / hits[-1], alarms[kept] / alarms[-1], (hits / (hits + alarms))[kept]
    bins = (probabilities * _BINS).astype(int).clip(max=_BINS - 1)
    reliability = [(probabilities[bins == at].mean(), labels[bins == at].mean()) for at in np.unique(bins)]
    found, dot = scores.recall or 0, "The dot is the threshold."
    roc = [(0.0, 0.0), *zip(fallout, recall, strict=True)], [(scores.false_positives / alarms[-1], found)]
    trade = zip(recall, precision, strict=True), [(found, scores.precision)] if scores.precision is not None else []
    honest = "On the dashed line a probability means what it says."
    return (
        curve("ROC", dot, ("False positive rate", "Recall"), *roc, diagonal=True)
        + curve("Precision and recall", dot, ("Recall", "Precision"), *trade, diagonal=False)
        + curve("Calibration", honest, ("Probability", "Share of duplicates"), reliability, reliability, diagonal=True)
    )


def _confusion(scores: Scores) -> str:
    rows = (f"<tr><th>{label}</th><td>{yes:,}</td><td>{no:,}</td></tr>" for label, yes, no in scores.confusion)
    head = "<tr><th></th><th>called duplicate</th><th>called different</th></tr>"
    return f"<section><h2>Confusion matrix</h2><table>{head}{''.join(rows)}</table></section>"


def _mistakes(result: Evaluation) -> str:
    rows = "".join(
        f'<tr><td class="number">{each.probability:.2f}</td>'
        f"<td>{'duplicate' if each.is_duplicate else 'different'}</td>"
        f"<td>{user_text(each.question1)}</td><td>{user_text(each.question2)}</td></tr>"
        for each in result.mistakes
    )
    head = '<tr><th class="number">Probability</th><th>Label</th><th colspan="2">Questions</th></tr>'
    return f"<section><h2>Worst mistakes</h2>{f'<table>{head}{rows}</table>' if rows else '<p>None.</p>'}</section>"
