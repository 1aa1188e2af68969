// Experiment 1 of Jones, Trott and Bergen (2024). STUDY is in items.js and WORDS in words.js.
"use strict";

const POST_TIMEOUT_MS = 15000;

function escapeHtml(text) {
  return text.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

// In a dialogue, speakers are bold and stage directions italic.
function passage(text, format = "") {
  const dialogue = /dialog|implicit/.test(format);
  const directions = (part) =>
    dialogue ? escapeHtml(part).replace(/\([^()]*\)|\[[^\]]*\]/g, "<i>$&</i>") : escapeHtml(part);
  const lines = text.split("\n").map((line) => {
    const speech = dialogue && line.match(/^([^:()[\]]{1,40}:)(.*)$/);
    return speech ? `<b>${escapeHtml(speech[1])}</b>${directions(speech[2])}` : directions(line);
  });
  return `<div class="passage">${lines.map((line) => `<p>${line}</p>`).join("")}</div>`;
}

// A spreadsheet would run a cell that begins like a formula; tomphi removes the apostrophe.
function csv(rows) {
  const cell = (value) => {
    const text = String(value).replace(/^'*(\s*[=+\-@＝＋－＠]|[\t\r])/, "'$&");
    return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const lines = [Object.keys(rows[0]), ...rows.map(Object.values)];
  return "\ufeff" + lines.map((line) => line.map(cell).join(",") + "\n").join("");
}

function download(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.download = name;
  link.click();
}

async function post(text) {
  try {
    const reply = await fetch(STUDY.post, {
      method: "POST",
      headers: { "Content-Type": "text/plain;charset=utf-8" },
      body: text,
      signal: AbortSignal.timeout(POST_TIMEOUT_MS),
    });
    return reply.ok;
  } catch {
    return false;
  }
}

async function save(display, participant, rows) {
  const text = csv(rows);
  const name = `trials-${participant.replace(/[^\w-]/g, "_").slice(0, 80)}.csv`;
  const show = (message) => (display.innerHTML = passage(`${WORDS.debrief}\n${message}`));
  show(WORDS.saving);
  if (STUDY.post && (await post(text))) {
    show(WORDS.posted);
    return;
  }
  download(name, text);
  show(WORDS.downloaded);
  const again = display.appendChild(document.createElement("button"));
  again.className = "jspsych-btn";
  again.textContent = WORDS.again;
  again.onclick = () => download(name, text);
}

function screen(html, choices = [WORDS.next], more = {}) {
  return { type: jsPsychHtmlButtonResponse, stimulus: html, choices, ...more };
}

// `rightFirst` puts the consistent passage on the left (2AFC), or shows it alone (TF).
function question(responseType, item, format, rightFirst, answered) {
  const options = (rightFirst ? [item.right, item.wrong] : [item.wrong, item.right]).map((text) =>
    passage(text, format),
  );
  const ask = `<h3>${escapeHtml(WORDS.ask[responseType])}</h3>`;
  const on_finish = (data) =>
    answered({
      accuracy: Number((data.response === 0) === rightFirst),
      shown_first: rightFirst ? "consistent" : "inconsistent",
      button: data.response + 1,
      rt_ms: Math.round(data.rt),
    });
  if (responseType === "TF") {
    return screen(ask + options[0], [WORDS.true, WORDS.false], { on_finish });
  }
  const button_html = (html) => `<button class="jspsych-btn option">${html}</button>`;
  return screen(ask, options, { on_finish, button_html });
}

function practice(responseType, shuffle) {
  const sides = shuffle([true, false]);
  const trials = WORDS.practice.questions.flatMap((item, index) => {
    let verdict;
    const answered = (answer) => (verdict = answer.accuracy ? WORDS.right : WORDS.wrong);
    return [
      question(responseType, item, "", sides[index % 2], answered),
      screen(() => `<h3>${escapeHtml(verdict)}</h3>${passage(item.why)}`),
    ];
  });
  const title = `<h3>${escapeHtml(WORDS.practiceTitle)}</h3>`;
  return [screen(title + passage(WORDS.practice.text)), ...trials, screen(passage(WORDS.begin))];
}

// Each story takes one of the pairs of formats that this participant has seen least.
function crossFormats(stories, shuffle) {
  const uses = new Map();
  const used = (pair) => uses.get(JSON.stringify(pair)) ?? 0;
  return stories.map((story) => {
    const pairs = Object.keys(story.texts).flatMap((storyFormat) =>
      Object.keys(story.questions).map((questionFormat) => [storyFormat, questionFormat]),
    );
    const [pair] = shuffle(pairs).sort((one, other) => used(one) - used(other));
    uses.set(JSON.stringify(pair), used(pair) + 1);
    return [story, ...pair];
  });
}

function blocks(responseType, shuffle, record) {
  const plan = crossFormats(shuffle(STUDY.stories), shuffle);
  return plan.flatMap(([story, storyFormat, questionFormat], block) => {
    const items = shuffle(story.questions[questionFormat]);
    const both = shuffle([true, false]);
    const sides = shuffle(items.map((_, index) => both[index % 2]));
    const title = `<h3>${escapeHtml(WORDS.storyTitle(block + 1, plan.length))}</h3>`;
    const questions = items.map((item, index) =>
      question(responseType, item, questionFormat, sides[index], (answer) =>
        record({
          story_id: story.id,
          story_format: storyFormat,
          question_format: questionFormat,
          question_type: item.type,
          question_level: item.level,
          block: block + 1,
          block_trial_index: index + 1,
          ...answer,
        }),
      ),
    );
    return [screen(title + passage(story.texts[storyFormat], storyFormat)), ...questions];
  });
}

function main() {
  const trials = [];
  const closing = {};
  const jsPsych = initJsPsych({
    on_trial_start: () => window.scrollTo(0, 0),
    on_finish: () => {
      const person = { participant_id: participant, response_type: responseType };
      const version = { format_version: STUDY.format_version };
      const rows = trials.map((trial) => ({ ...person, ...trial, ...closing, ...version }));
      return save(jsPsych.getDisplayElement(), participant, rows);
    },
  });
  // The second half of a double click would answer the next question unread.
  document.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);
  const shuffle = (list) => jsPsych.randomization.shuffle(list);
  const asked = (name) => new URLSearchParams(location.search).get(name)?.trim();
  const participant =
    asked("participant") || asked("PROLIFIC_PID") || `p${jsPsych.randomization.randomID(12)}`;
  const types = ["2AFC", "TF"];
  const responseType =
    types.find((type) => type === asked("response_type")?.toUpperCase()) ?? shuffle(types)[0];
  jsPsych.run([
    screen(passage(`${WORDS.welcome}\n${WORDS.task[responseType]}`)),
    ...practice(responseType, shuffle),
    ...blocks(responseType, shuffle, (trial) => trials.push(trial)),
    {
      type: jsPsychSurveyText,
      questions: [{ prompt: escapeHtml(WORDS.strategy), name: "strategy", rows: 5, columns: 60 }],
      button_label: WORDS.next,
      on_finish: (data) => (closing.strategy = data.response.strategy),
    },
    screen(passage(WORDS.notes), [WORDS.no, WORDS.yes], {
      on_finish: (data) => (closing.took_notes = data.response),
    }),
  ]);
}

if (window.initJsPsych && window.jsPsychHtmlButtonResponse && window.jsPsychSurveyText) {
  main();
} else {
  document.body.textContent = WORDS.noLibrary;
}
