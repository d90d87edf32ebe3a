"""Each module is a suite: it has run(lab, report)."""
