// Posts the answers as they come, or downloads them. The last page says truly which.
"use strict";

const POST_TIMEOUT_MS = 15000;
const RETRY_WAITS_MS = [1000, 3000, 10000, 30000]; // the last repeats while the page is open
const TRIES_BEFORE_DOWNLOAD = 3;
const PROLIFIC = "https://app.prolific.com/submissions/complete?cc=";
const TRIAL_COLUMNS = [
  "story_id", "story_format", "question_format", "question_type", "question_level", "block",
  "block_trial_index", "accuracy", "shown_first", "button", "rt_ms", "item_hash", "resumed",
];
const outbox = { busy: false, failures: 0, timer: 0 };

// A spreadsheet would run a cell that begins like a formula; tomphi removes the apostrophe.
function csv(rows) {
  const cell = (value) => {
    const text = String(value ?? "").replace(/^'*(\s*[=+\-@＝＋－＠]|[\t\r])/, "'$&");
    return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const lines = [Object.keys(rows[0]), ...rows.map(Object.values)];
  return "\ufeff" + lines.map((line) => line.map(cell).join(",") + "\n").join("");
}

// The answers to every finished story, so a post that is lost is made good by the next.
// Before the first, it is one row with no trial.
function answersSoFar(state) {
  const trials = state.trials.slice(0, state.answered);
  const rows = (trials.length ? trials : [{}]).map((trial) => ({
    ...state.person,
    ...Object.fromEntries(TRIAL_COLUMNS.map((name) => [name, trial[name]])),
    strategy: state.closing.strategy,
    took_notes: state.closing.took_notes,
    ...state.origin,
    posts_start: Number(Boolean(STUDY.post)),
    answers: trials.length,
    finished: Number(state.finished),
    format_version: STUDY.format_version,
  }));
  return csv(rows);
}

// A sign-in page or an error may come with 200 too, and may even quote the id.
function isReceipt(reply, text, attempt) {
  const ownWords = reply.split("\n").filter((line) => !text.includes(line));
  const complaint = /error|warning|exception|fail|false|denied|invalid|not\b|<form\b/i;
  return reply.includes(attempt) && !ownWords.some((line) => complaint.test(line));
}

async function post(text, attempt) {
  try {
    const reply = await fetch(STUDY.post, {
      method: "POST",
      headers: { "Content-Type": "text/plain;charset=utf-8" },
      body: text,
      signal: AbortSignal.timeout(POST_TIMEOUT_MS),
    });
    return reply.ok && isReceipt(await reply.text(), text, attempt);
  } catch {
    return false;
  }
}

// Post what the server lacks, one post at a time, until it has given a receipt for all.
async function send(progress) {
  const { state } = progress;
  const reached = () => (state.finished ? "all" : state.answered);
  const due = reached();
  if (!STUDY.post || outbox.busy || !progress.isMine() || state.saved === due) return;
  clearTimeout(outbox.timer);
  outbox.busy = true;
  const saved = await post(answersSoFar(state), state.origin.attempt);
  outbox.busy = false;
  if (!progress.isMine()) return;
  outbox.failures = saved || due !== reached() ? 0 : outbox.failures + 1;
  if (saved && due === "all") {
    progress.update({ saved: due, trials: [], closing: {} });
    return lastPage(state, WORDS.posted);
  }
  if (saved) progress.update({ saved: due });
  if (due === "all" && outbox.failures === TRIES_BEFORE_DOWNLOAD) offerDownload(progress);
  const wait = [0, ...RETRY_WAITS_MS].at(Math.min(outbox.failures, RETRY_WAITS_MS.length));
  outbox.timer = setTimeout(send, wait, progress);
}

function lastPage(state, message, actions = []) {
  const code = STUDY.completion_code;
  const toProlific = code && state.prolific && !STUDY.return_url;
  const address = toProlific ? PROLIFIC + encodeURIComponent(code) : STUDY.return_url;
  const back = address ? [[toProlific ? WORDS.toProlific : WORDS.leave, address]] : [];
  const shown = code ? `${passage(WORDS.code)}<p class="code">${escapeHtml(code)}</p>` : "";
  const end = actions.length || address ? "" : passage(WORDS.close);
  notice(passage(`${WORDS.debrief}\n${message}`) + shown + end, [...actions, ...back]);
}

function offerDownload(progress) {
  const { state } = progress;
  const download = () => {
    const name = state.person.participant_id.replace(/[^\w-]/g, "_").slice(0, 80);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([answersSoFar(state)], { type: "text/csv" }));
    link.download = `trials-${name}.csv`;
    link.click();
  };
  const first = !state.downloaded;
  progress.update({ downloaded: true });
  if (first) download();
  const retry = STUDY.post ? [[WORDS.retry, () => finish(progress)]] : [];
  const message = STUDY.post ? WORDS.failed : WORDS.downloaded;
  lastPage(state, message, [...retry, [WORDS.again, download]]);
}

function finish(progress) {
  progress.update({ finished: true });
  if (progress.state.saved === "all") return lastPage(progress.state, WORDS.posted);
  if (!STUDY.post) return offerDownload(progress);
  notice(passage(`${WORDS.debrief}\n${WORDS.saving}`));
  outbox.failures = 0;
  return send(progress);
}
