// What every report does: save a figure, copy the methods, and print all that is folded away.
document.addEventListener("click", async ({ target }) => {
  if (target.matches("a[download]")) {
    target.href = target.closest("figure").querySelector("img").src;
  } else if (target.matches("#copy")) {
    const text = document.getElementById("methods-text");
    getSelection().selectAllChildren(text); // to copy by hand, where the browser will not
    await navigator.clipboard.writeText(text.textContent);
    target.textContent = "Copied";
  }
});
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details.printed:not([open])");
  folded.forEach((one) => (one.open = true));
  addEventListener("afterprint", () => folded.forEach((one) => (one.open = false)), { once: true });
});
