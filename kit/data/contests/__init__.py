"""The files of the two contests: data sets, entries and downloads."""
