"""Tables of text, written as Markdown or LaTeX. Whatever a cell holds stays text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_MARKUP = re.compile(r"[\\`*<>\[\]|$&~]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},  # after \\ they are options
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "Δ": r"$\Delta$",
    }
)


class Table(NamedTuple):
    header: Sequence[str]
    lines: Sequence[Sequence[str]]
    """The first cell names the line. A line of one cell is the title of those below it."""

    def markdown(self) -> str:
        rows = [[as_markdown(cell) for cell in row] for row in (self.header, *self.lines)]
        rows[1:] = [
            row if len(row) > 1 else [f"**{row[0]}**", *[""] * (len(self.header) - 1)]
            for row in rows[1:]
        ]
        first, *widths = (max(2, *map(len, column)) for column in zip(*rows, strict=True))
        rows.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
        return "\n".join(
            "| "
            + " | ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths, strict=True)])
            + " |"
            for row in rows
        )

    def latex(self) -> str:
        """A tabular that needs the package booktabs."""

        def line(cells: Sequence[str]) -> str:
            first, *others = (" ".join(cell.split()).translate(_LATEX) for cell in cells)
            if not others:
                return rf"\midrule \multicolumn{{{len(self.header)}}}{{l}}{{\textit{{{first}}}}} \\"
            return (
                " & ".join([first, *(re.sub(r"-(?=\d)", "$-$", each) for each in others)]) + r" \\"
            )

        opening = rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}", r"\toprule"
        rule = [r"\midrule"] * (len(self.lines[0]) > 1)
        body = line(self.header), *rule, *map(line, self.lines)
        return "\n".join([*opening, *body, r"\bottomrule", r"\end{tabular}"])


def as_markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
