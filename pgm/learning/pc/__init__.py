"""The learners that rest on independence tests: PC, MMHC and Markov blankets."""
