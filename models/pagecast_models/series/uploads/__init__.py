"""An hourly forecaster of counts: trend, seasons, a remainder and spikes.

The parts are those of Calzarossa et al., "A methodological approach for time series analysis and
forecasting of web dynamics". `model.UploadsModel` puts them together.
"""
