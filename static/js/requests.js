// A request that got no proper answer must never look as if it had worked.
function reportFailure(event) {
  const status = document.getElementById("status");
  if (!status || event.target.closest("[data-background]")) return;
  const notice = document.createElement("p");
  notice.className = "notice bad";
  notice.textContent = "The server did not answer, so this may not have been saved. Try again.";
  status.replaceChildren(notice);
}

for (const name of ["htmx:sendError", "htmx:timeout", "htmx:responseError"]) {
  document.addEventListener(name, reportFailure);
}

document.addEventListener("change", (event) => {
  if (event.target.matches("[data-submits]")) event.target.form.requestSubmit();
});
