"""Train a grid of runs, in local processes or on a Dask cluster."""
