"""The mathematics of pagecast: no I/O, no clocks."""
