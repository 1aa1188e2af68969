"""Ask the Hugging Face hub's client for a file or a folder, and explain its refusals."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from tomphi.errors import InputError
from tomphi.models.folders import Tensors, other_format


def _refusal(error: BaseException | None) -> tuple[int | None, str]:
    """The hub's status and message, which its client may wrap in "cannot find the file"."""
    while error:
        if (response := getattr(error, "response", None)) is not None:
            return response.status_code, getattr(error, "server_message", None) or ""
        error = error.__cause__
    return None, ""


def unavailable(name: str, error: Exception, revision: str | None = None) -> InputError:
    kinds = {kind.__name__ for kind in type(error).__mro__}
    status, said = _refusal(error)
    quoted = f" ({' '.join(said.split())[:300]})" if said else ""
    if "GatedRepoError" in kinds:
        cause = "it is gated: accept its terms on huggingface.co and run `hf auth login`"
    elif "RevisionNotFoundError" in kinds:
        cause = f"the hub has no such revision as {revision!r}"
    elif kinds & {"RepositoryNotFoundError", "HFValidationError"}:
        cause = "it is neither a folder nor a model on the hub that you may read"
    elif status == 401:
        cause = f"the hub rejects your token{quoted}; run `hf auth login`, or correct HF_TOKEN"
    elif status == 403:
        cause = (
            f"the hub forbids it{quoted}. If it is gated, your token needs read access to "
            "gated repos: edit its permissions at huggingface.co/settings/tokens"
        )
    elif status and (status == 429 or status >= 500):
        cause = f"the hub answered {status}{quoted}; try again later"
    elif kinds & {"LocalEntryNotFoundError", "OfflineModeIsEnabled"}:
        cause = _not_supplied(name, revision, status)
    elif status == 404:
        cause = _other_files(name) or "its repository lacks a file that a model needs"
    else:
        cause = str(error).strip().split("\n")[0]
    return InputError(f"model {name!r} cannot be loaded: {cause}")


def _not_supplied(name: str, revision: str | None, status: int | None) -> str:
    """A mirror's 404 does not say whether the name or the revision is wrong."""
    from huggingface_hub import file_exists

    with suppress(Exception):
        if revision and status == 404 and file_exists(name, "config.json"):
            return f"the hub has no such revision as {revision!r}"
    what = f"its revision {revision!r} is" if revision else "it is not a folder, it is"
    return (
        f"{what} not downloaded, and the hub did not supply it; check the name"
        f"{' and the revision' if revision else ''}, and run `tomphi prefetch` where there is "
        "a network"
    )


def _other_files(name: str) -> str | None:
    from huggingface_hub import model_info

    with suppress(Exception):
        return other_format([file.rfilename for file in model_info(name).siblings or []])
    return None


def hub_file(name: str, revision: str | None, filename: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, filename, revision=revision))
    except Exception as error:  # the hub client raises its HTTP library's errors too
        raise unavailable(name, error, revision) from error


@cache
def hub_tensors(name: str, commit: str) -> Tensors:
    """From the heads of its safetensors files; none if it has none, or with no network."""
    from huggingface_hub import get_safetensors_metadata
    from huggingface_hub.utils import disable_progress_bars

    with suppress(Exception), disable_progress_bars():
        files = get_safetensors_metadata(name, revision=commit).files_metadata.values()
        return {key: (one.dtype, one.shape) for file in files for key, one in file.tensors.items()}
    return {}


def repository_folder(name: str, cache: Path) -> Path:
    """Where the hub's client keeps all revisions of a model, whether it has any or not."""
    from huggingface_hub.file_download import repo_folder_name

    return cache / repo_folder_name(repo_id=name, repo_type="model")
