"""Reading, editing and running any notebook. Nothing here knows of reports or of grading."""
