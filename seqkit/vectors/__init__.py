"""Static word vectors: training, files, queries and scores. Imports no torch."""
