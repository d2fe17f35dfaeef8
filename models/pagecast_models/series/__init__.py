"""Online forecasters of a series of counts. Each reads a `stats.series.SeriesHistory`.

`traffic` forecasts requests for two hours and for a week; `uploads` forecasts a day, by the hour.
Both give a `forecast.Forecast`, and `forecaster` lets river run either.
"""
