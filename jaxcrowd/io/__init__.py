"""Files: names become integers here, and bad values are refused here."""
