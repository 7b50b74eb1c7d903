"""The stages joined up. The daemon and the file commands differ only in source and clock."""
