"""From a line of a log, or a row of a table, to its fields."""
