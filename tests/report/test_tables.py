from rad.report.tables import Table

TABLE = Table(["", "ΔCR (95%)"], [["R&D_2"], ["[a|b] <i>$x$\n\\input{z}", "-0.5 (-1 to +0)"]])


def test_markdown_keeps_names_as_text():
    lines = [" ".join(line.split()) for line in TABLE.markdown().splitlines()]
    assert lines[2:] == [
        r"| **R\&D_2** | |",
        r"| \[a\|b\] \<i\>\$x\$ \\input{z} | -0.5 (-1 to +0) |",
    ]


def test_latex_keeps_names_as_text():
    assert TABLE.latex().splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r" & $\Delta$CR (95\%) \\",
        r"\midrule \multicolumn{2}{l}{\textit{R\&D\_2}} \\",
        r"{[}a\textbar{}b{]} \textless{}i\textgreater{}\$x\$ \textbackslash{}input\{z\}"
        r" & $-$0.5 ($-$1 to +0) \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
