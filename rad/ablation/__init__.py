"""Studies: arms that differ in one factor, run on the same clips and set side by side."""
