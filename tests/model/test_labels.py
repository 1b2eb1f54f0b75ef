import pytest

from berth.model.labels import Requirement, as_map, format_selector, parse_selector


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("", {}),
        ("a=", {"a": ""}),
        (" a = b ,\nexample.com/c=d\n", {"a": "b", "example.com/c": "d"}),
        ("a=b,a=c", {"a": "c"}),
    ],
)
def test_a_selector_is_read_as_the_api_server_reads_it(text, labels):
    assert as_map(parse_selector(text)) == labels
    assert as_map(parse_selector(format_selector(parse_selector(text)))) == labels


@pytest.mark.parametrize(
    "text", [" ", "a=b,", "a", "a==b", "a!=b", "a in (b)", 'a="b"', "a=b c", "A.com/b=c", "a=" + "b" * 64]
)
def test_a_selector_that_the_api_server_chokes_on_is_refused(text):
    with pytest.raises(ValueError, match="is not"):
        parse_selector(text)


@pytest.mark.parametrize(
    ("operator", "values", "value", "accepted"),
    [
        ("NotIn", ("a",), None, True),
        ("In", ("",), None, False),
        ("In", ("",), "", True),
        ("Gt", ("9",), "10", True),
        ("Gt", ("nine",), "10", False),
        ("Lt", ("9",), None, False),
        ("Gt", ("1",), str(2**63), False),
    ],
)
def test_a_requirement_tells_absent_from_empty_and_compares_numbers(operator, values, value, accepted):
    assert Requirement("key", operator, values).accepts(value) is accepted
