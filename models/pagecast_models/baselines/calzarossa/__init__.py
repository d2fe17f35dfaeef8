"""Calzarossa, Della Vedova, Massari, Nebbione and Tessera, "A methodological approach for time
series analysis and forecasting of web dynamics". It needs statsmodels and scikit-learn.
"""
