"""Reading files, tokenizers, corpora and batching."""
