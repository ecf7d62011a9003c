"""Stops a server at its start if it is not one that the backend was made for.

SGLang logs a plugin's exception and carries on, so these raise `SystemExit`.
"""

import inspect
import pkgutil
from importlib.metadata import PackageNotFoundError, version
from typing import NoReturn


def require_release(package: str, release: str) -> None:
    """`0.35` stands for 0.35.0, 0.35.1+cpu and so on."""
    try:
        installed = version(package)
    except PackageNotFoundError:
        _refuse(f"needs {package} {release}, which is not installed")
    wanted = release.split(".")
    if installed.partition("+")[0].split(".")[: len(wanted)] != wanted:
        _refuse(f"needs {package} {release}, and {installed} is installed")


def require_interface(interface: dict[str, str | None]) -> None:
    """Each key is `module:name`, and its value the function's parameters, or None if it need only exist."""
    for name, parameters in interface.items():
        try:
            found = pkgutil.resolve_name(name)
        except (ImportError, AttributeError) as error:
            _refuse(f"needs {name}, which this server lacks ({error})")
        if parameters is not None:
            wanted, actual = parameters.split(), list(inspect.signature(found).parameters)
            if actual != wanted:
                _refuse(f"needs {name} to take ({', '.join(wanted)}), and it takes ({', '.join(actual)})")


def _refuse(reason: str) -> NoReturn:
    raise SystemExit(f"Maskscope's backend {reason}. Unset MASKSCOPE_BACKEND to start without it.")
