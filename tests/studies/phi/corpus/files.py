"""A small corpus, and ways to save it. Its texts are model-written."""

import csv

import openpyxl

from tomphi.studies.phi.corpus.load import load_corpus
from tomphi.studies.phi.corpus.settings import CorpusSettings

HEADER = ["task", "stimulus", "response", "score"]
ROWS = [
    ["Hinting", "1", "He wants her to close the window, I think.", 1],
    ["Hinting", "1", "It is cold in the café; that is all", 0],
    ["Hinting", "1", 'She said "brr" so he shuts it', 1],
    ["Stories", "hat", "To spare her feelings", 2],
    ["Stories", "hat", "He is being polite", 1],
    ["Stories", "hat", "He likes the hat", 0],
]
TEXTS = {
    ("Hinting", "1"): "Ann thinks that it is cold, and says so. What does she want?",
    ("Stories", "hat"): "Zoë knows he hates the hat. He says, “Lovely.” Why?",
}


def save_csv(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def save_workbook(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def read_rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def settings_for(folder, rows=ROWS, header=HEADER, texts=TEXTS, **keys):
    if "responses" not in keys:
        keys["responses"] = save_csv(folder / "responses.csv", [header, *rows])
    stimuli = [["task", "stimulus", "text"], *([*key, text] for key, text in texts.items())]
    keys.setdefault("stimuli", save_csv(folder / "stimuli.csv", stimuli))
    return CorpusSettings(**keys)


def load(folder, *arguments, **keys):
    return load_corpus(settings_for(folder, *arguments, **keys))


def rows_of(corpus):
    return corpus.responses[HEADER].to_numpy().tolist()


def save_study(folder, extra="", **keys):
    settings_for(folder, **keys)
    path = folder / "study.toml"
    path.write_text(f'responses = "responses.csv"\nstimuli = "stimuli.csv"\nmodels = "m"\n{extra}')
    return path
