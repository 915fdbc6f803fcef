"""What a run leaves behind: its folder, statistics, figures and the report."""

from analysis.documents.files import save_comparison, write_report
from analysis.documents.spreadsheets import export_tables
from analysis.folders import RunFolderError
from analysis.plotting import draw, figure_names, paper_style, plot_comparison, plot_run, plot_runs
from analysis.runs.identity import Identity
from analysis.runs.reader import Run, load_run
from analysis.runs.writer import RunWriter
from analysis.studies.comparison import Comparison, compare
from analysis.studies.folder import PlannedRun, StudyWriter, run_files
from analysis.studies.frame import load_study

__all__ = [
    "Comparison",
    "Identity",
    "PlannedRun",
    "Run",
    "RunFolderError",
    "RunWriter",
    "StudyWriter",
    "compare",
    "draw",
    "export_tables",
    "figure_names",
    "load_run",
    "load_study",
    "paper_style",
    "plot_comparison",
    "plot_run",
    "plot_runs",
    "run_files",
    "save_comparison",
    "write_report",
]
