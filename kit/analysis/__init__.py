"""Statistics for the report on a user's table. Only the chapters in `own_data` use them."""
