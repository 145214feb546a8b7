"""Tables, plots, report.html and replays."""
