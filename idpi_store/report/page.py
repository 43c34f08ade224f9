"""Joins the page, its style, its scripts and its data into one file."""

import base64
import hashlib
import json
from collections.abc import Mapping
from importlib.resources import files
from string import Template
from typing import Any

from idpi_store.report.noun import renamer

_SCRIPTS = (
    "elements",
    "data",
    "address",
    "search",
    "csv",
    "listing",
    "charts",
    "slider",
    "itemsets",
    "views",
)
"""They share one scope, and each uses only those before it."""


def render(contents: Mapping[str, Any]) -> str:
    """Return a page whose policy lets it run its own style and script, and load nothing."""
    style = _asset("style.css")
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    # With no "<" in the data, no name can close its element or open a comment.
    data = json.dumps(contents, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    page = Template(renamer(contents["noun"])(_asset("page.html")))
    return page.substitute(policy=policy, style=style, script=script, data=data)


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
