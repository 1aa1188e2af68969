// Shows one case at a time, and the page's address says which: #model=…&layer=…, or #case=12.
// Views wait in <template> elements. CASES has each one's view and options.
const pickers = [...document.querySelectorAll(".pickers select")];
const [stage, card, remark] = ["view", "case", "remark"].map((id) => document.getElementById(id));
const template = (id) => document.getElementById(id)?.content.cloneNode(true) ?? "";
const isWide = (image) => image.getAttribute("width") > 900; // for an upright sheet of A4
let shown;

function show(number) {
  const [view, options] = CASES[number];
  pickers.forEach((picker, at) => (picker.selectedIndex = options[at]));
  if (view !== CASES[shown]?.[0]) {
    const pooled = view.split("-").slice(2).join("-");
    stage.replaceChildren(template(`view-${view}`), template(`pooled-${pooled}`));
  }
  shown = number;
  card.replaceChildren(template(`case-${number}`));
  const { place, version } = card.firstElementChild.dataset;
  stage.style.setProperty("--place", place);
  stage.classList.toggle("landscape", [...stage.querySelectorAll("img")].some(isWide));
  stage.querySelectorAll(".band").forEach((band) => {
    band.hidden = ![version, "any"].includes(band.dataset.version);
  });
  stage.querySelectorAll("figure:has(.band) .one-case").forEach((line) => {
    line.hidden = !line.closest("figure").querySelector(".band:not([hidden])"); // another version's
  });
  stage.querySelectorAll(".chosen-case").forEach((one) => (one.textContent = number));
  document.querySelectorAll("[data-case]").forEach((one) => {
    one.classList.toggle("chosen", one.dataset.case === String(number));
  });
}

// By names, so that a link still means its case after the study has grown.
function address(section) {
  const names = pickers.map((picker) => [picker.name, picker.value]);
  return `#${new URLSearchParams([...names, ["at", section]])}`;
}

// The case that agrees with most of the wanted options, and with the `kept` one at any rate.
function nearest(wanted, kept) {
  const score = ([, options]) =>
    options.reduce((sum, one, at) => sum + (one === wanted[at]) * (at === kept ? 100 : 1), 0);
  const scores = CASES.map(score);
  const best = scores.indexOf(scores.reduce((most, one) => Math.max(most, one)));
  const moved = pickers.filter((_, at) => CASES[best][1][at] !== wanted[at]);
  const names = moved.map((picker) => picker.name).join(", ");
  return [best, names && `This run has no such case. The nearest is shown, with another ${names}.`];
}

function caseIn(asked) {
  if (asked.has("case")) {
    const number = asked.get("case");
    return /^\d+$/.test(number) && Number(number) in CASES
      ? [Number(number), ""]
      : [FIRST, "This run has no case of that number. Its strongest is shown."];
  }
  const place = (picker, at) =>
    asked.has(picker.name)
      ? [...picker.options].findIndex((one) => one.value === asked.get(picker.name))
      : CASES[FIRST][1][at];
  return nearest(pickers.map(place));
}

function follow() {
  const hash = location.hash.slice(1);
  const asked = new URLSearchParams(hash);
  const plain = !hash.includes("=");
  const [number, said] = plain ? [hash ? (shown ?? FIRST) : FIRST, ""] : caseIn(asked);
  const section = plain ? hash : (asked.get("at") ?? "cases");
  show(number);
  remark.textContent = said;
  if (!hash || history.state?.seen) return; // after Back or a reload, the browser scrolls
  history.replaceState({ seen: true }, "", said ? location.hash : address(section));
  const heading = document.getElementById(section);
  heading?.setAttribute("tabindex", -1);
  heading?.scrollIntoView();
  (section === "cases" ? card : heading)?.focus({ preventScroll: true });
}

pickers.forEach((picker, at) =>
  picker.addEventListener("change", () => {
    const [number, said] = nearest(pickers.map((one) => one.selectedIndex), at);
    show(number);
    remark.textContent = said;
    history.pushState({ seen: true }, "", address("cases"));
  }),
);
// Both come before the browser restores its place, so that the page has its full height by then.
addEventListener("popstate", follow);
follow();
