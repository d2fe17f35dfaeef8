"""The Faust app, its agents in one process, and the services that run beside them."""
