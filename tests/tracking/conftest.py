import pytest


@pytest.fixture(params=["sample", "london"])
def people(request):
    """The sample clip's face, which every machine has, and then ten London faces."""
    return [request.getfixturevalue("sample_face")] if request.param == "sample" else request.getfixturevalue("faces")
