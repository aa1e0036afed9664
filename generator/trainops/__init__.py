"""A GitOps generator and validator for Kubeflow Trainer.

The names in `__all__` are the public API. Every module whose name starts with an underscore is private.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from trainops._api import Error, build, generate, render, validate

__version__ = "0.2.0"
__all__ = ["Error", "__version__", "build", "generate", "render", "validate"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'trainops' has no attribute {name!r}")
    from trainops import _api

    return getattr(_api, name)
