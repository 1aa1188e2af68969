// All that a participant reads, but for the items. Edit it freely.
// This wording, with the practice items, is model-written.
const WORDS = {
  // Put the form that your ethics board approved here, or give it to `tomphi experiment --consent`.
  consent:
    "This is a research study of how people understand stories. You will read some short " +
    "stories and answer questions about them.\nWe record your answers, how long they take, when " +
    "you began, and the id that you were recruited under. " +
    (STUDY.post
      ? "When you agree, we are told that you have begun, and your answers are sent to us after " +
        "each story. If you stop early, we keep what was sent. Until all is sent, a copy stays " +
        "in this browser."
      : "Nothing is sent to us: they are kept in this browser, and at the end you get them as a " +
        "file to send.") +
    "\nTaking part is voluntary. To stop at any time, close the page.",
  consentTitle: "Consent",
  agree: "I agree to take part",
  decline: "I do not agree",
  declined: "You have chosen not to take part. No answers were recorded.",
  reconsider: "Read the form again",
  contact: (contact) => `Contact: ${contact}`,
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
  posted: "Your answers are saved.",
  failed:
    "Your answers could not be sent. This page keeps trying while it is open. They are also in " +
    "a file in your downloads: if this message stays, please send it to the researcher.",
  retry: "Try again",
  downloaded: "Your answers are in a file in your downloads. Please send it to the researcher.",
  again: "Download the file again",
  code: "Your completion code is:",
  leave: "Return to where you were recruited",
  toProlific: "Return to Prolific",
  close: "You may close this page.",
  placeholder:
    "This link does not say who you are: its id is empty, or is a placeholder. Please open " +
    "the study from the site that recruited you.",
  elsewhere: "This study is open in another tab. Go on there, or reload this page.",
  noLibrary: "The study could not be loaded: jsPsych is missing. Please tell the researcher.",
};
