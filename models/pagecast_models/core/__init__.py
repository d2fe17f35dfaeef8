"""Arrays, sparse keys and small estimators that know nothing of websites."""
