"""Names and schemas that every provider takes."""

import re

from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from sessions_app.agent.tools.mcp.specs import parameters, tool_name

NAMES = st.text("ab_.-1 汉", min_size=1, max_size=4) | st.text("ab", min_size=63, max_size=70)
KEYWORDS = "type properties required items anyOf oneOf allOf $ref $defs enum const default a"
ANYTHING = st.recursive(
    st.sampled_from([None, True, 1.5, "", "a", "array", "object", "#", "#/$defs/a", "#/allOf/0"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYWORDS.split()), inner),
    max_leaves=15,
)


@given(st.sets(st.tuples(NAMES, NAMES), max_size=8))
def test_names_are_valid_and_unique(pairs):
    pairs |= {("a_", "b"), ("a", "_b"), ("a__b", "c"), ("a", "b__c"), ("a", "b.c"), ("a", "b_c")}
    names = {tool_name(*pair) for pair in pairs}
    assert len(names) == len(pairs)
    assert all(re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{,63}", name) for name in names)


@given(ANYTHING, ANYTHING)
def test_any_schema_becomes_a_valid_object_with_no_reference(part, definition):
    source = {"properties": {"a": part}, "$defs": {"a": definition}, "allOf": [definition]}
    schema, _ = parameters(source)
    Draft202012Validator.check_schema(schema)
    assert schema.keys() <= {"type", "properties", "required"}


def test_what_a_model_needs_is_kept():
    place = {"properties": {"city": {"type": "string", "pattern": "[A-Z]"}}, "required": ["city"]}
    source = {
        "$defs": {"Place": place},
        "properties": {
            "to": {"$ref": "#/$defs/Place", "description": "Where"},
            "seats": {"type": "integer", "enum": [1, 2], "title": "Seats"},
            "tags": {"oneOf": [{"type": "array"}, {"const": "all"}]},
        },
        "required": ["to", "nil"],
        "anyOf": [{"properties": {"day": {"type": "string"}}, "required": ["day"]}],
    }
    city = {"type": "string", "description": '(pattern: "[A-Z]")'}
    assert parameters(source)[0] == {
        "type": "object",
        "properties": {
            "day": {"type": "string"},
            "to": {**place, "type": "object", "description": "Where", "properties": {"city": city}},
            "seats": {"type": "integer", "description": "(one of: [1, 2])"},
            "tags": {
                "anyOf": [{"type": "array", "items": {}}, {"type": "string", "enum": ["all"]}]
            },
        },
        "required": ["to"],
    }


def test_references_that_multiply_are_bounded():
    levels = {
        f"d{n}": {"properties": {key: {"$ref": f"#/$defs/d{n + 1}"} for key in "abcdefghij"}}
        for n in range(30)
    }
    assert len(str(parameters({"$defs": levels, "$ref": "#/$defs/d0"}))) < 100_000
