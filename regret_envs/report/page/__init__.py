"""`report.html`: its template, its scripts, and the data that they show."""
