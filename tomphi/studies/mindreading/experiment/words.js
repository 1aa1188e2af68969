// All that a participant reads, but for the items. Edit it freely: add your consent form here.
// The practice items are model-written.
const WORDS = {
  welcome:
    "You will read some short stories, and answer questions after each one. You cannot go " +
    "back to a story, so read it carefully.\nPlease do not take notes. We begin with a practice.",
  task: {
    "2AFC": "Each question shows two passages. Choose the one that is consistent with the story.",
    TF: "Each question shows one passage. Say whether it is true or false in the story.",
  },
  ask: { "2AFC": "Which is consistent with the story?", TF: "Is this consistent with the story?" },
  true: "True",
  false: "False",
  next: "Continue",
  practiceTitle: "Practice story",
  storyTitle: (number, count) => `Story ${number} of ${count}`,
  practice: {
    text:
      "Rita leaves her umbrella in the hall, next to the piano. While she is out, her brother " +
      "carries it to the garage. Nobody tells her.",
    questions: [
      {
        right: "Rita thinks that her umbrella is in the hall.",
        wrong: "Rita thinks that her umbrella is in the garage.",
        why: "Rita was out when the umbrella was moved, and nobody told her.",
      },
      {
        right: "The piano is in the hall.",
        wrong: "The piano is in the garage.",
        why: "Only the umbrella was moved.",
      },
    ],
  },
  right: "Correct.",
  wrong: "That is not right.",
  begin: "That is the end of the practice. From now on there is no feedback.",
  strategy: "Did you use any strategy to answer the questions? If so, please describe it.",
  notes: "Did you take notes while reading? Your answer does not affect your credit or payment.",
  yes: "Yes",
  no: "No",
  debrief:
    "Thank you. This study asks how well people follow thoughts about other people's thoughts, " +
    "compared with facts that are nested just as deeply.",
  saving: "Saving your answers. Please keep this page open.",
  posted: "Your answers are saved. You may close this page.",
  downloaded: "Your answers are in a file in your downloads. Please send it to the researcher.",
  again: "Download the file again",
  noLibrary: "The study could not be loaded: jsPsych is missing. Please tell the researcher.",
};
