"""Download models where there is a network, so that tasks need none."""

from os import PathLike
from pathlib import Path

from tomphi.cluster.site import read_site
from tomphi.models.catalog import ModelInfo, describe, fetch
from tomphi.runs.kinds import StudySource, load_study, study_of
from tomphi.runs.manifest import Run


def prefetch(source: "StudySource | Run") -> list[tuple[ModelInfo, Path]]:
    """Fetch the models of a run, at the commits that it is pinned to, or of a study."""
    cache = None
    if isinstance(source, Run) or (isinstance(source, str | PathLike) and Path(source).is_dir()):
        run = Run(source)
        models = list(run.manifest.loadable.values())
        if site := read_site(run):
            cache = Path(site.hub_cache)
    else:
        settings = load_study(source)
        study = study_of(settings.kind)
        models = list(map(describe, [*study.models(settings), *study.other_models(settings)]))
    return [(model, fetch(model, cache)) for model in models]
