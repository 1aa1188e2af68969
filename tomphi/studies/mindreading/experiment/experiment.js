// Experiment 1 of Jones, Trott and Bergen (2024). STUDY is in items.js and WORDS in words.js.
"use strict";

function practice(responseType, shuffle, state) {
  const sides = shuffle([true, false]);
  const trials = WORDS.practice.questions.flatMap((item, index) => {
    const answered = (answer) => (state.practised = answer.accuracy);
    return [
      question(responseType, item, "", sides[index % 2], answered),
      screen(() => heading(state.practised ? WORDS.right : WORDS.wrong) + passage(item.why)),
    ];
  });
  const title = heading(WORDS.practiceTitle);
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
    const title = heading(WORDS.storyTitle(block + 1, plan.length));
    const questions = items.map((item, index) =>
      question(responseType, item, questionFormat, sides[index], (answer) =>
        record(index + 1 === items.length, {
          story_id: story.id,
          story_format: storyFormat,
          question_format: questionFormat,
          question_type: item.type,
          question_level: item.level,
          block: block + 1,
          block_trial_index: index + 1,
          ...answer,
          item_hash: item.hashes[storyFormat],
        }),
      ),
    );
    return [screen(title + passage(story.texts[storyFormat], storyFormat)), ...questions];
  });
}

// The same attempt always gives the same screens, so a reload can skip those that are done.
function timeline(jsPsych, state) {
  jsPsych.randomization.setSeed(state.origin.attempt);
  const shuffle = (list) => jsPsych.randomization.shuffle(list);
  const responseType = state.person.response_type;
  const first = state.step;
  const record = (endsStory, trial) => {
    state.trials.push({ ...trial, resumed: Number(state.step === first) });
    if (endsStory) state.answered = state.trials.length;
  };
  return [
    screen(passage(`${WORDS.welcome}\n${WORDS.task[responseType]}`)),
    ...practice(responseType, shuffle, state),
    ...blocks(responseType, shuffle, record),
    {
      type: jsPsychSurveyText,
      questions: [{ prompt: escapeHtml(WORDS.strategy), name: "strategy", rows: 5, columns: 60 }],
      button_label: WORDS.next,
      on_finish: (data) => (state.closing.strategy = data.response.strategy),
    },
    screen(passage(WORDS.notes), [WORDS.no, WORDS.yes], {
      on_finish: (data) => (state.closing.took_notes = data.response),
    }),
  ];
}

function run(progress) {
  const { state } = progress;
  const display = document.createElement("div");
  display.style.minHeight = "100vh";
  document.body.replaceChildren(display);
  const jsPsych = initJsPsych({
    display_element: display,
    on_trial_start: () => window.scrollTo(0, 0),
    on_trial_finish: () => {
      progress.update({ step: state.step + 1 });
      send(progress);
    },
    on_finish: () => finish(progress),
  });
  const rest = timeline(jsPsych, state).slice(state.step);
  if (!rest.length) return finish(progress);
  send(progress);
  return jsPsych.run(rest);
}

function askConsent(progress) {
  const agree = () => {
    progress.update(newAttempt());
    run(progress);
  };
  const back = STUDY.decline_url ? [[WORDS.leave, STUDY.decline_url]] : [];
  const decline = () =>
    notice(passage(WORDS.declined), [[WORDS.reconsider, () => askConsent(progress)], ...back]);
  notice(heading(WORDS.consentTitle) + passage(STUDY.consent ?? WORDS.consent), [
    [WORDS.agree, agree],
    [WORDS.decline, decline],
  ]);
}

// The second half of a double click would answer the next screen unread.
function ignoreSecondClicks(event) {
  if (event.detail > 1 && event.target.closest(".jspsych-btn")) {
    event.stopPropagation();
    event.preventDefault();
  }
}

function main() {
  if (!(window.initJsPsych && window.jsPsychHtmlButtonResponse && window.jsPsychSurveyText)) {
    return notice(passage(WORDS.noLibrary));
  }
  if (unfilled()) return notice(passage(WORDS.placeholder));
  document.addEventListener("click", ignoreSecondClicks, true);
  const progress = openProgress(() => notice(passage(WORDS.elsewhere)));
  return progress.state.origin ? run(progress) : askConsent(progress);
}

main();
