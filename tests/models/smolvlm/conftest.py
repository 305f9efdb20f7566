import pytest


@pytest.fixture
def model(tiny_model):
    return tiny_model
