"""How many views each page will get: an open continuous-time Markov chain, learned online."""
