"""Exact inference in networks with continuous variables, a batch of rows at a time.

Rows are a float matrix with a column per node: a number, a state's position, or NaN for a gap.
A row's continuous gaps are integrated out in independent blocks (`conditioning`). That leaves
factors over its discrete gaps, which are summed out in turn (`bucket_elimination`).
"""
