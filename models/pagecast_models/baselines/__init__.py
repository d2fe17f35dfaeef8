"""Simple and published methods to measure the product against.

Each has two verbs: `learn` takes what happened next, and `forecast` says what will follow.
"""
