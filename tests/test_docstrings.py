"""Every public name explains itself. The examples run with the other tests, as doctests."""

import doctest
import inspect
import re

import pytest

from tests.formats.interface import public_objects

PUBLIC = {name: thing for name, thing in public_objects().items() if callable(thing)}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_an_example_and_says_what_it_returns(name):
    thing = PUBLIC[name]
    text = thing.__doc__ or ""
    assert doctest.DocTestParser().get_examples(text)
    if inspect.isfunction(thing) and inspect.signature(thing).return_annotation is not None:
        assert re.search(r"(?i)\breturn", text.partition(">>>")[0])
