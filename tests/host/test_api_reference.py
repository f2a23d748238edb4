import re

import pytest

from tools import api_reference


def test_the_page_is_up_to_date():
    assert api_reference.PAGE.read_text("utf-8") == api_reference.page(), "run `make generate`"


@pytest.mark.parametrize("module", api_reference.PUBLIC)
def test_everything_public_is_described_with_every_argument(module):
    missing = []
    for name, thing in api_reference.members(module):
        text = api_reference.description(thing)
        names = [each.name for each in api_reference.arguments(thing)]
        unnamed = [each for each in names if not re.search(rf"(^|`|, ){each}(  |`|, )", text, re.M)]
        missing += [f"{name}({', '.join(unnamed)})"] * bool(unnamed or not text)
    assert not missing, "\n".join(missing)
