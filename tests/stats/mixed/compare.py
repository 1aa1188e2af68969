"""Models to fit beside lme4. As a script, it sets glmm and mixedlm against it:

python -m tests.stats.mixed.compare [FALSE_BELIEF_FOLDER]
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from tests.studies.mindreading.simulate import simulate
from tomphi.stats import mixed
from tomphi.studies.mindreading.columns import ITEM
from tomphi.studies.mindreading.hypotheses import predictors


def simulated_cases():
    """By name: data and a formula."""
    varied = predictors(simulate(1, people=24, tf=-0.4, slope_sd=0.3), ITEM)
    uniform = predictors(simulate(2, people=12, slope_sd=0), ITEM)
    one_level = varied[(varied["question_level"] == 5) & (varied["mental"] == 1)]
    groups = "(1 + level | participant) + (1 | item)"
    return {
        "crossed, correlated": (varied, f"accuracy ~ level + tf + level_x_tf + {groups}"),
        "no true slope": (uniform, f"accuracy ~ level + {groups} + (1 | story)"),
        "one level": (one_level, "accuracy ~ 1 + (1 | participant) + (1 | item)"),
    }


def false_belief_cases(folder):
    """The trials and the model of Trott et al. (2023), and that model without the slope."""
    trials = pd.read_csv(folder / "human_trials.csv")
    odds = pd.read_csv(folder / "gpt3_log_odds.csv").query("model == 'text-davinci-002'")
    trials = trials.merge(odds[["item_id", "log_odds"]])
    data = pd.DataFrame(
        {
            "is_start": trials["is_start"] * 1.0,
            "true_belief": (trials["condition"] == "True Belief") * 1.0,
            "implicit": (trials["knowledge_cue"] == "Implicit") * 1.0,
            "recent": (trials["recent_mention"] == "Start") * 1.0,
            "first": (trials["first_mention"] == "Start") * 1.0,
            "log_odds": trials["log_odds"],
            "item": "item " + trials["item"].astype(str),
        }
    )
    fixed = "is_start ~ true_belief + implicit + log_odds + recent + first"
    return {
        "false belief": (data, f"{fixed} + (1 + true_belief | item)"),
        "false belief, intercepts": (data, f"{fixed} + (1 | item)"),
    }


def lme4(cases, tolerance="tight"):
    """By name: glmer's table, a row a term."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["Rscript", Path(__file__).with_name("lme4.R"), tolerance]
        for at, (data, formula) in enumerate(cases.values()):
            data.to_csv(f"{folder}/{at}.csv", index=False)
            command += [f"{folder}/{at}.csv", formula]
        text = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    table = pd.read_csv(io.StringIO(text), index_col="term")
    return {name: table[table["case"] == at] for at, name in enumerate(cases)}


def _glmm(data, formula):
    found = mixed.fit(data, formula)
    return found.beta, found.se


def _mixedlm(data, formula):
    import mixedlm

    plain = data.astype(dict.fromkeys(data.select_dtypes(exclude=["number", bool]), object))
    found = mixedlm.glmer(formula, plain, family=mixedlm.families.Binomial())
    return np.array(list(found.fixef().values())), np.sqrt(np.diag(found.vcov()))


def main():
    cases = simulated_cases() | (false_belief_cases(Path(sys.argv[1])) if sys.argv[1:] else {})
    for tolerance in ("tight", "default"):
        for name, want in lme4(cases, tolerance).items():
            line = f"{tolerance:8}{name:26}singular={want['singular'].iloc[0]}"
            for library in (_glmm, _mixedlm):
                estimate, se = library(*cases[name])
                gap, share = abs(estimate - want["estimate"]).max(), abs(se / want["se"] - 1).max()
                line += f"  {library.__name__[1:]}: estimates {gap:.1e}, SE {share:.2%}"
            print(line, flush=True)


if __name__ == "__main__":
    main()
