"""Functions that the API server of the tests is too old to accept. The results follow their documentation."""

import pytest

from trainops._cel.engine import compile_expression


@pytest.mark.parametrize(
    "source",
    [
        "[1, 2].includes(2) && ![1, 2].includes(3) && ![1].includes(true) && [[1]].includes([1])",
        "'a100'.includes('a100') && !'a100'.includes('a') && !{'a': 1}.includes('a') && 1.includes(1.0)",
        "[3, 1, 2].sort() == [1, 2, 3] && ['bb', 'a'].sortBy(word, size(word)) == ['a', 'bb']",
        "[[1], [2, 3]].flatten() == [1, 2, 3] && [[[1]], [[2]]].flatten(2) == [1, 2]",
        "[1, 2, 1].distinct() == [1, 2] && [1, 2, 3].slice(1, 2) == [2] && lists.range(2).reverse() == [1, 0]",
    ],
)
def test_expression_is_true(source):
    assert compile_expression(source, {}).evaluate({}) is True
