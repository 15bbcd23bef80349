import pandas as pd
import pytest

import pgm

BOUGHT = pd.DataFrame({"tea": [1, 1, 0, 1], "milk": [1, 1, 0, 0]})


def test_spelling_out_a_default_changes_nothing():
    found = pgm.patterns.itemsets(BOUGHT, 0.6, bins=None, missing=None)
    assert found["itemset"].tolist() == [{"tea"}]


@pytest.mark.parametrize("find", [pgm.patterns.itemsets, pgm.patterns.rules])
def test_a_misspelt_option_is_refused(find):
    with pytest.raises(pgm.PGMError, match="max_length"):
        find([["tea", "milk"]], max_len=1)
