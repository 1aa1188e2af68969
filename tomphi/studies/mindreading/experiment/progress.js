// Who the participant is and how far they have come, kept in their browser.
"use strict";

const asked = (name) => new URLSearchParams(location.search).get(name)?.trim() ?? "";
const ID_PARAMETERS = ["participant", "PROLIFIC_PID"];
const namedId = () => ID_PARAMETERS.map(asked).find(Boolean) ?? "";

// A recruiting site fills in its placeholder only where it opens the link itself.
function unfilled() {
  const placeholder = new RegExp(STUDY.placeholder);
  const promised = ID_PARAMETERS.some((name) => new URLSearchParams(location.search).has(name));
  const values = [...ID_PARAMETERS, "STUDY_ID", "SESSION_ID"].map(asked);
  return (promised && !namedId()) || values.some((value) => placeholder.test(value));
}

function randomId(letter) {
  const bytes = [...crypto.getRandomValues(new Uint8Array(8))];
  return letter + bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

// An attempt starts at consent.
function newAttempt() {
  const types = ["2AFC", "TF"];
  const fixed = types.find((type) => type === asked("response_type").toUpperCase());
  return {
    person: {
      participant_id: namedId() || randomId("p"),
      response_type: fixed ?? types[Math.floor(2 * Math.random())],
    },
    prolific: Boolean(asked("PROLIFIC_PID")),
    origin: {
      study_id: asked("STUDY_ID"),
      session_id: asked("SESSION_ID"),
      attempt: randomId("a"), // it also seeds the order of the screens
      started: new Date().toISOString(),
    },
    step: 0,
    trials: [],
    answered: 0, // the trials of the stories that are finished
    closing: {},
    finished: false,
  };
}

// With an id, any tab resumes. With none, a new tab is a new person, as on a lab's computer.
function openProgress(whenTakenOver) {
  const named = namedId();
  const folder = new URL(".", location.href).pathname; // a host's pages share one storage
  const key = JSON.stringify(["tomphi", STUDY.id, folder, asked("STUDY_ID"), named]);
  let storage, state;
  try {
    storage = named ? localStorage : sessionStorage;
    state = JSON.parse(storage.getItem(key));
  } catch {
    // The browser forbids storage. Leaving the page then asks first.
  }
  state ??= {};
  let kept = true;
  let mine = true;
  const update = (changes) => {
    Object.assign(state, changes);
    try {
      if (mine) storage.setItem(key, JSON.stringify(state));
    } catch {
      kept = false;
    }
  };
  addEventListener("beforeunload", (event) => {
    const onlyHere = mine && state.trials?.length && !state.downloaded;
    if (onlyHere && (!kept || state.finished)) event.preventDefault();
  });
  addEventListener("storage", (event) => {
    if (event.key !== key) return;
    mine = false;
    whenTakenOver();
  });
  // A page that Back restores may be behind what another tab has stored.
  addEventListener("pageshow", (event) => event.persisted && kept && location.reload());
  update({ tab: randomId("t") });
  return { state, update, isMine: () => mine };
}
