import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def away_from_the_source_tree(tmp_path_factory):
    """From there, a child's `python -m` would import the tree, and not the installed package with its kernels."""
    os.chdir(tmp_path_factory.mktemp("elsewhere"))
