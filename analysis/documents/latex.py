"""Tables for a paper. They need the booktabs package."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence

from pylatexenc.latexencode import unicode_to_latex

from analysis.documents.text_tables import TextTable

_SPECIAL = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # After the end of a row, LaTeX would read these as its options.
    **{character: f"{{{character}}}" for character in "[*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "`": r"\textasciigrave{}",
    "–": "--",
}
# What fits across the text of the article class, in small type.
_CHARACTERS_ACROSS, _NARROWEST_NAMES = 78, 16


def latex_tables(tables: Iterable[TextTable]) -> str:
    return "\n".join(["% Needs \\usepackage{booktabs}.", *map(_table, tables)])


def escape(text: str) -> str:
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", "".join(map(_character, text)))


@functools.cache
def _character(character: str) -> str:
    """pdfLaTeX reads Latin letters with accents, but stops at a Greek one or a sign such as ≥."""
    if character in _SPECIAL or not character.isprintable():
        return _SPECIAL.get(character, " ")
    if character.isascii() or unicodedata.name(character, "").startswith("LATIN"):
        return character
    command: str = unicode_to_latex(character, unknown_char_warning=False)
    return re.sub(r"^\\ensuremath\{(.*)\}$", r"$\1$", command)


def _table(table: TextTable) -> str:
    """A paper's table that is wider than the page is cut into parts, one below the other."""
    parts = table.in_parts(_CHARACTERS_ACROSS) if table.is_grid else [range(len(table.header))]
    lines = [
        r"\begin{table}",
        r"\centering\small" if table.is_grid else r"\centering\footnotesize",
        r"\setlength{\belowcaptionskip}{6pt}\setlength{\tabcolsep}{4pt}",
        f"\\caption{{{escape(f'{table.title}. {table.remark}'.strip())}}}",
        "\n\\par\\medskip\n".join(_tabular(table, list(columns)) for columns in parts),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _tabular(table: TextTable, columns: Sequence[int]) -> str:
    def row(cells: Sequence[str], number: int | None = None) -> str:
        texts = [
            _bold(escape(cells[each])) if (number, each) in table.best else escape(cells[each])
            for each in columns
        ]
        return ("" if first == "l" else r"\raggedright ") + " & ".join(texts) + r" \\"

    widths = [max(len(cells[each]) for cells in (table.header, *table.rows)) for each in columns]
    room = max(_CHARACTERS_ACROSS - sum(widths[1:]), _NARROWEST_NAMES)
    first = "l" if widths[0] <= room else f"p{{{0.47 * room:.1f}em}}"
    count = len(columns)
    across = [
        f" & \\multicolumn{{{count - 1}}}{{c}}{{{escape(table.across)}}} \\\\",
        f"\\cmidrule(l){{2-{count}}}",
    ]
    lines = [
        f"\\begin{{tabular}}{{{first}{'r' * (count - 1)}}}",
        r"\toprule",
        *(across if table.across else []),
        row(table.header),
        r"\midrule",
        *(row(cells, number) for number, cells in enumerate(table.rows)),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines)


def _bold(text: str) -> str:
    return f"\\textbf{{\\boldmath {text}}}" if "$" in text else f"\\textbf{{{text}}}"
