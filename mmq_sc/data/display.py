"""How Samples show themselves, in a terminal and in Jupyter. No cell is read."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

from .recipe import describe

if TYPE_CHECKING:
    from .samples import Samples

_MOST_NAMES = 60


def as_text(samples: Samples) -> str:
    """Summarise samples in a few lines."""
    return "\n".join([_title(samples), *(f"    {topic}: {text}" for topic, text in _topics(samples).items())])


def as_html(samples: Samples) -> str:
    """Summarise samples as a table."""
    style = 'style="text-align:left;vertical-align:top"'
    rows = "".join(
        f"<tr><th {style}>{escape(topic)}</th><td {style}>{escape(text)}</td></tr>"
        for topic, text in _topics(samples).items()
    )
    # The classes keep MathJax away from dollar signs in marker names.
    title = escape(_title(samples))
    return f'<div class="tex2jax_ignore mathjax_ignore"><b>{title}</b><table>{rows}</table></div>'


def _title(samples: Samples) -> str:
    total = sum(source.n_cells for source in samples.sources.values())
    gated = " before gating" if any(step.drops_cells for step in samples.recipe) else ""
    return f"Samples: {len(samples):,} with {total:,} cells{gated}"


def _topics(samples: Samples) -> dict[str, str]:
    left_out = samples.panel.loc[samples.panel["marker_class"] == "none", "reason"]
    lists = {
        "fitted markers": samples.markers,
        "state markers": samples.state_markers,
        "left out": [
            f"{marker} ({reason})" if reason else str(marker) for marker, reason in left_out.items()
        ],
    }
    topics = {f"{topic} ({len(names):,})": _joined(names) for topic, names in lists.items() if names}
    return topics | {
        "metadata": _joined(list(map(str, samples.metadata.columns))) or "none",
        "recipe": describe(samples.recipe),
    }


def _joined(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMES]) + (", ..." if len(names) > _MOST_NAMES else "")
