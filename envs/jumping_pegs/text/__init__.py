"""Reading the answers that people and language models write."""
