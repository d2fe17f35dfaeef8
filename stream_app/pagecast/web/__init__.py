"""The HTTP API, the dashboard and the metrics. They see the engine only through a `Host`."""
