// Sends the chosen files one at a time, so that each has its own progress and one refusal stops no other.
const uploadForm = document.getElementById("upload");

function sendFile(file, batch, onProgress) {
  const body = new FormData();
  body.set("csrfmiddlewaretoken", uploadForm.elements.csrfmiddlewaretoken.value);
  body.set("batch", batch);
  body.set("file", file);
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onerror = () => reject(new Error("It could not be sent. Zip a folder first, or check the connection."));
    request.onload = () => {
      if (request.status === 202) return resolve(request.responseText);
      const notice = new DOMParser().parseFromString(request.responseText, "text/html").querySelector(".notice");
      reject(new Error(notice?.textContent ?? "The server did not take it. Reload the page and try again."));
    };
    request.open("POST", location.pathname);
    request.setRequestHeader("HX-Request", "true");
    request.send(body);
  });
}

async function sendFiles(files) {
  const row = document.getElementById("upload-progress");
  const [bar, label] = row.children;
  const status = document.getElementById("status");
  const limit = Number(uploadForm.dataset.limit);
  if (!row.hidden) return;
  row.hidden = false;
  status.replaceChildren();
  bar.max = files.length;
  let batch = "";
  for (const [done, file] of files.entries()) {
    label.textContent = `Sending ${file.name} (${done + 1} of ${files.length})`;
    try {
      if (file.size > limit) throw new Error(`An uploaded file may be at most ${limit / 2 ** 20} MiB.`);
      batch = await sendFile(file, batch, (fraction) => (bar.value = done + fraction));
      htmx.trigger(document.body, "uploaded");
    } catch (error) {
      const notice = document.createElement("p");
      notice.className = "notice bad";
      notice.textContent = `${file.name}: ${error.message}`;
      status.append(notice);
    }
  }
  row.hidden = true;
  uploadForm.reset();
}

uploadForm?.addEventListener("submit", (event) => {
  event.preventDefault();
  sendFiles([...uploadForm.elements.file.files]);
});
uploadForm?.addEventListener("dragover", (event) => {
  event.preventDefault();
  uploadForm.classList.add("over");
});
uploadForm?.addEventListener("dragleave", () => uploadForm.classList.remove("over"));
uploadForm?.addEventListener("drop", (event) => {
  event.preventDefault();
  uploadForm.classList.remove("over");
  sendFiles([...event.dataTransfer.files]);
});
