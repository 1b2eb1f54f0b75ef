import pytest

from berth import InputError
from berth.model.version import KubeVersion


@pytest.mark.parametrize("text", ["1.29", "v1.29.4", "v1.29.4-eks-1a2b", "v1.29.4+k3s1", "1.29+"])
def test_every_spelling_gives_the_minor_version(text):
    assert str(KubeVersion.parse(text)) == "1.29"


@pytest.mark.parametrize(
    ("text", "cause"), [("latest", "not a Kubernetes version"), ("2.1", "not a"), ("1.3", "older than 1.19")]
)
def test_a_version_that_berth_cannot_model_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        KubeVersion.parse(text)
