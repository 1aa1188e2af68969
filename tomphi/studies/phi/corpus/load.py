"""From a study's files to the corpus that it analyses (Li 2025, 2.1)."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.phi.corpus import paraphrases
from tomphi.studies.phi.corpus.arrays import GivenArrays
from tomphi.studies.phi.corpus.corpus import Corpus
from tomphi.studies.phi.corpus.readers import repeats, strachan
from tomphi.studies.phi.corpus.readers.files import read_raw
from tomphi.studies.phi.corpus.readers.raw import Raw
from tomphi.studies.phi.corpus.readers.stimuli import unknown_stimulus
from tomphi.studies.phi.corpus.scoring import outcome
from tomphi.studies.phi.corpus.scoring.scale import Scale
from tomphi.studies.phi.corpus.settings import HUMAN, CorpusSettings
from tomphi.studies.phi.corpus.spans import label_file
from tomphi.studies.phi.corpus.text import (
    TOKENISED,
    detokenize,
    is_shorter_than,
    looks_tokenized,
    plain_spaces,
    straighten,
)
from tomphi.tables.text import listing, name_key, suggestion

KEY = ["task", "stimulus"]


def load_corpus(settings: CorpusSettings, *, spans: bool = True, augmented: bool = True) -> Corpus:
    """Read, check and filter. `spans` and `augmented` say whether to read those two files."""
    raw = read_raw(settings)
    rows = raw.rows
    rows["response"] = rows["response"].map(plain_spaces)
    raw.texts = {key: plain_spaces(text) for key, text in raw.texts.items()}
    if settings.detokenize:
        rows["response"] = rows["response"].map(detokenize)
    elif settings.activations is None and looks_tokenized(rows["response"].tolist()):
        raw.notes.append(TOKENISED)
    reasons, scores, scale = _filter(raw, settings)
    dropped = Counter(reasons[reasons != ""])
    kept = rows.assign(score=scores)[reasons == ""]
    if kept.empty:
        counts = "; ".join(f"{reason}: {count}" for reason, count in dropped.items())
        raise InputError(f"{settings.responses}: no response is left after filtering ({counts})")

    responses = kept[[*KEY, "response", "score", "participant", "source"]].reset_index(drop=True)
    responses = responses.assign(augmented=False, origin=responses.index, generator="")
    places = [
        (raw.parts[part], line) for part, line in zip(kept["part"], kept["line"], strict=True)
    ]
    answered = set(zip(kept["task"], kept["stimulus"], strict=True))
    texts = {key: text for key, text in raw.texts.items() if key in answered}
    corpus = Corpus(
        responses=responses,
        stimuli=pd.DataFrame([(*key, text) for key, text in texts.items()], columns=[*KEY, "text"]),
        dropped=dict(dropped),
        dropped_at={reason: raw.place((reasons == reason).idxmax()) for reason in dropped},
        dropped_stimuli=[key for key in raw.texts if key not in answered],
        files=raw.files,
        notes=raw.notes + outcome.scale_notes(responses, scale),
        target_words=settings.target_words,
        places=places,
        filtered_out=rows.loc[reasons != "", [*KEY, "response"]],
        encoding=settings.encoding,
        scale=scale,
    )
    if settings.activations is not None:
        _add_arrays(corpus, settings.activations, raw, kept["line"])
        return corpus
    if spans and settings.span_labels is not None:
        corpus.spans = label_file.read_spans(
            settings.span_labels, texts, raw.texts, settings.encoding
        )
        corpus.files.append(settings.span_labels)
    if augmented and settings.augmented is not None:
        paraphrases.add_to_corpus(corpus, settings.augmented)
    straight = corpus.responses["response"].map(straighten)
    if settings.straight_quotes:
        corpus.responses["response"] = straight
    elif curly := (straight != corpus.responses["response"]).sum():
        corpus.notes.append(
            f"Responses with curly quotation marks (’): {curly:,} of {len(straight):,}. "
            "A model reads them as other tokens than straight ones: see straight_quotes = true."
        )
    return corpus


def _add_arrays(corpus: Corpus, path: Path, raw: Raw, lines: pd.Series) -> None:
    """`lines` are those of the responses that were kept."""
    if len(raw.lines) != 1 or len(raw.parts) != 1:
        raise InputError(
            f"{raw.files[0]}: with `activations`, the responses must be one table, with a row for "
            "each array"
        )
    rows = pd.Index(raw.lines[0]).get_indexer(lines).tolist()
    corpus.arrays = arrays = GivenArrays(path, rows, len(raw.lines[0]), raw.parts[0].sheet.title)
    corpus.responses = corpus.responses.assign(
        row=rows,
        array=[arrays.digests[row] for row in rows],
        tokens=[len(arrays.marks[row]) for row in rows],
    )
    corpus.files.append(path)


def _filter(raw: Raw, settings: CorpusSettings) -> tuple[pd.Series, pd.Series, Scale]:
    """Each row's reason for being dropped, the first that applies or "", and its score."""
    rows = raw.rows
    reasons = pd.Series("", index=rows.index, dtype=object)

    def drop(which: pd.Series, reason: str) -> None:
        reasons[which & (reasons == "")] = reason

    for task in _tasks_left_out(raw, settings):
        drop(rows["task"] == task, f"task {task!r} is left out")
    for source in _sources_left_out(raw, settings):
        drop(rows["source"] == source, f"source is {repr(source) if source else 'empty'}")
    by_text = (
        settings.activations is None
    )  # arrays need none, and equal texts may have other states
    if by_text:
        drop(rows["response"] == "", "empty response")

    named = rows.loc[reasons == "", KEY].drop_duplicates()
    for index, *key in named.itertuples(name=None):
        if tuple(key) not in raw.texts:
            raise unknown_stimulus(tuple(key), raw.texts, raw.place(index, "response"))
    in_workbook = rows["part"].map(lambda part: raw.parts[part].strachan)
    for mark, reason in strachan.MARKS.items():
        if mark not in (written.strip().casefold() for written in settings.recode):
            drop(in_workbook & (rows["score"].str.casefold() == mark), reason)
    if settings.compare == "source":
        rows["score"] = rows["source"]
        raw.parts = [replace(part, score_column="of the respondent type") for part in raw.parts]
    scores, unlisted = outcome.read_outcome(raw, reasons == "", settings)
    drop(unlisted, "its condition is not in `levels`")
    drop(scores.isna(), "no score")
    if by_text:
        drop(repeats.repeated(raw, scores[reasons == ""]), "repeats the participant's answer")
        least = settings.min_words
        few = "one-word response" if least == 2 else f"under {least} words"
        drop(rows["response"].map(lambda text: is_shorter_than(text, least)), few)
    scores, scale = outcome.in_bins(raw, scores.where(reasons == ""), settings)
    levels = scores.groupby([rows["task"], rows["stimulus"]])
    drop(levels.transform("nunique") < 2, "stimulus has only one score")
    return reasons, scores, scale


def _tasks_left_out(raw: Raw, settings: CorpusSettings) -> list[str]:
    tasks = raw.rows["task"].unique().tolist()
    for key, names in (("tasks", settings.tasks), ("exclude_tasks", settings.exclude_tasks)):
        for name in names:
            if name_key(name) not in map(name_key, tasks):
                raise InputError(
                    f"{key}: {settings.responses} has no task {name!r}{suggestion(name, tasks)}. "
                    f"Its tasks are {listing(tasks)}."
                )
    chosen = set(map(name_key, settings.tasks or tasks))
    if not settings.tasks and any(part.strachan for part in raw.parts):
        chosen = {task for task in chosen if not any(part in task for part in strachan.FAUX_PAS)}
    chosen -= set(map(name_key, settings.exclude_tasks))
    return [task for task in tasks if name_key(task) not in chosen]


def _sources_left_out(raw: Raw, settings: CorpusSettings) -> list[str]:
    sources = raw.rows["source"].dropna().unique().tolist()
    chosen = set(map(name_key, settings.sources))
    by_default = chosen == set(HUMAN) and (not sources or settings.compare == "source")
    if not chosen or "all" in chosen or by_default:
        return []
    for name in settings.sources:
        if name_key(name) not in map(name_key, sources):
            found = f"its sources are {listing(sources)}" if sources else "it has no source column"
            raise InputError(
                f"{settings.responses}: no response has the source {name!r}; {found}. "
                'List those to keep in the study file, as sources = ["..."], or sources = "all".'
            )
    return [source for source in sources if name_key(source) not in chosen]
