"""The best answers that fit a time limit, with their errors or bounds."""
