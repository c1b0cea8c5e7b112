"""The audit's checks. Each is `check(table, alpha, earlier) -> Outcome`, and changes nothing."""
