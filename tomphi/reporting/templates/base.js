// What every report does: save a figure, copy a text, show what scrolls, and print all that is folded.
document.addEventListener("click", async ({ target }) => {
  if (target.matches("a[download]")) {
    target.href = target.closest("figure").querySelector("img").src;
  } else if (target.dataset.copy) {
    const text = document.getElementById(target.dataset.copy);
    getSelection().selectAllChildren(text); // to copy by hand, where the browser will not
    await navigator.clipboard.writeText(text.textContent);
    target.textContent = "Copied";
  }
});

function markWhatScrolls() {
  for (const box of document.querySelectorAll(".scroll")) {
    box.classList.toggle("wider", box.scrollWidth > box.clientWidth + 1);
  }
}
markWhatScrolls();
document.addEventListener("toggle", markWhatScrolls, true);
for (const change of ["resize", "change", "popstate"]) addEventListener(change, markWhatScrolls);

addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not(.save, [open])");
  folded.forEach((one) => (one.open = true));
  addEventListener("afterprint", () => folded.forEach((one) => (one.open = false)), { once: true });
});
