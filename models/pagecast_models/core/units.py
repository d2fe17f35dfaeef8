"""Lengths of time that the models and the engine share."""

TICK_S = 15  # time moves, and warm records are written, once a tick
WINDOW_S = 60  # models learn once a window
HOUR_S, DAY_S, WEEK_S = 3600, 86_400, 604_800
