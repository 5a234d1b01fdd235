"""The private parts of torch and Hydra that we use. When one of these fails, a release has moved that part."""

import importlib
import inspect
import re

import pytest
import torch
from support import REPOSITORY

USED = {
    "hydra._internal.callbacks": ["Callbacks"],
    "hydra._internal.config_loader_impl": [
        "ConfigLoaderImpl.validate_sweep_overrides_legal",
        "ConfigLoaderImpl._apply_overrides_to_config",
    ],
    "hydra._internal.core_plugins.file_config_source": [
        "FileConfigSource._normalize_file_name",
        "FileConfigSource._get_header_dict",
    ],
    "hydra._internal.hydra": [
        f"Hydra.{name}" for name in ("compose_config", "show_cfg", "show_info", "shell_completion", "hydra_help")
    ],
    "hydra._internal.sources_registry": ["SourcesRegistry.register"],
    "hydra._internal.utils": ["create_config_search_path", "get_args"],
    "hydra.version": ["_get_version", "VersionBase.setbase"],
    "torch.optim.adam": ["adam"],
    "torch.optim.sgd": ["sgd"],
}


@pytest.mark.parametrize(("module", "name"), [(module, name) for module in USED for name in USED[module]])
def test_it_is_still_there(module, name):
    found = importlib.import_module(module)
    for part in name.split("."):
        assert hasattr(found, part), f"{module}.{name} has moved: mend {module.split('.')[0]}_internals.py"
        found = getattr(found, part)


def test_the_fused_kernels_take_our_arguments():
    from trainer.engine.torch_internals import fused_adam, fused_sgd

    for kernel in (fused_adam, fused_sgd):
        assert kernel.keywords.keys() <= inspect.signature(kernel.func).parameters.keys()


def test_torch_still_tells_whether_the_cpu_has_bfloat16():
    if hasattr(torch.cpu, "get_capabilities") and torch.cpu.get_capabilities()["architecture"] == "x86_64":
        assert "avx512_bf16" in torch.cpu.get_capabilities()
    else:
        assert hasattr(torch.cpu, "get_capabilities") or hasattr(torch.cpu, "_is_avx512_bf16_supported")


def test_no_other_file_uses_a_private_part():
    private = re.compile(r"\b(torch|hydra|Override|ConfigLoaderImpl)(\.\w+)*\._[a-z]|torch\.optim\.[a-z]")
    users = [path.name for path in (REPOSITORY / "trainer").rglob("*.py") if private.search(path.read_text("utf-8"))]
    assert sorted(users) == ["hydra_internals.py", "torch_internals.py"]
