"""What a restart keeps, in SQLite and without pickles."""
