// Shows one view of the grid at a time. Views wait in <template> elements, their figures gzipped.
const pickers = [...document.querySelectorAll(".pickers select")];
const stage = document.getElementById("view");

async function unpack(image) {
  const bytes = Uint8Array.from(atob(image.dataset.packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const content = await new Response(stream).arrayBuffer();
  image.src = URL.createObjectURL(new Blob([content], { type: "image/svg+xml" }));
}

function show() {
  const key = pickers.map((picker) => picker.selectedIndex);
  const view = document.getElementById(`view-${key.join("-")}`) ?? document.getElementById("no-view");
  const pooled = document.getElementById(`pooled-${key.slice(2).join("-")}`);
  stage.querySelectorAll("img").forEach((image) => URL.revokeObjectURL(image.src));
  stage.replaceChildren(view.content.cloneNode(true), pooled?.content.cloneNode(true) ?? "");
  stage.querySelectorAll("img").forEach(unpack);
}

pickers.forEach((picker) => picker.addEventListener("change", show));
document.querySelectorAll("a[data-view]").forEach((link) =>
  link.addEventListener("click", () => {
    link.dataset.view.split("-").forEach((index, place) => (pickers[place].selectedIndex = index));
    show();
  }),
);
show();
