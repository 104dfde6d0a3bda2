"""Filling many .blend files: in local processes or on a Dask cluster, resumably."""
