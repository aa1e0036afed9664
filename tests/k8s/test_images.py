import pytest

from trainops._k8s.images import Image, parse_image

DIGEST = "sha256:" + "ab" * 32


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("torch", Image("torch")),
        ("torch:2.13", Image("torch", "2.13")),
        ("example.com:5000/ml/torch", Image("example.com:5000/ml/torch")),
        ("example.com:5000/ml/torch:2", Image("example.com:5000/ml/torch", "2")),
        (f"torch@{DIGEST}", Image("torch", "", DIGEST)),
        (f"example.com/torch:2@{DIGEST}", Image("example.com/torch", "2", DIGEST)),
        ("example.com/torch:${trialParameters.tag}", Image("example.com/torch", "${trialParameters.tag}")),
        ("", Image("")),
    ],
)
def test_a_name_splits_into_its_parts_and_joins_again(text, parts):
    assert parse_image(text) == parts
    assert str(parts) == text


@pytest.mark.parametrize(
    ("text", "full_name"),
    [
        ("ubuntu:24.04", "docker.io/library/ubuntu"),
        ("pytorch/pytorch", "docker.io/pytorch/pytorch"),
        ("docker.io/ubuntu", "docker.io/library/ubuntu"),
        ("index.docker.io/pytorch/pytorch", "docker.io/pytorch/pytorch"),
        ("localhost/torch", "localhost/torch"),
        ("mirror:5000/torch", "mirror:5000/torch"),
        ("Registry.Example.com/torch", "registry.example.com/torch"),
        ("registry.example.com", "docker.io/library/registry.example.com"),
        ("registry.example.com:5000", "docker.io/library/registry.example.com"),
    ],
)
def test_the_full_name_says_where_the_image_is_pulled_from(text, full_name):
    assert parse_image(text).full_name == full_name


def test_a_host_that_is_one_word_is_not_turned_into_an_account_on_the_hub():
    assert parse_image("Mirror/torch:2").full_name == "Mirror/torch"
