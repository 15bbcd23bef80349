"""Continuous variables, which are linear and Gaussian given the discrete ones.

Their gaps fall into blocks (`blocks`), and each block is integrated out for every case of the
discrete gaps that it depends on (`conditioning`). That leaves one more factor over those gaps, so
the discrete kernels do the rest.
"""
