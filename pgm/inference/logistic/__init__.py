"""Labels that have continuous parents.

Such a label has a uniform table, and a *link*: one more node after the continuous variables. A link
that is given a value is on, and multiplies the label's true probability in, as a continuous finding
does its density. It can be on only where those parents are known. `links` says which a question
needs, and `sampler` weighs its draws by the others.
"""
