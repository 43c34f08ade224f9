"""The HTML explorer: one file that holds a saved FCV tree and the page that browses it."""

from idpi_store.report.write import write_report

__all__ = ["write_report"]
