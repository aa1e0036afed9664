from hypothesis import example, given, settings
from hypothesis import strategies as st

from trainops._k8s.quantities import parse_quantity


@settings(derandomize=True)
@given(st.from_regex(r"-?[0-9]{1,25}(\.[0-9]{1,12})?([KMGE]i|[numkGE]|e-?[0-9])?", fullmatch=True))
@example("2" * 198 + ".3E")
def test_the_canonical_form_reads_as_the_same_amount(text):
    quantity = parse_quantity(text)
    assert quantity or len(text) > 200
    assert quantity is None or parse_quantity(str(quantity)).nanos == quantity.nanos
