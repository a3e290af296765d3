/** @type {typeof import("tus-js-client")} */
const tus = Reflect.get(window, "tus");
const [picker] = document.getElementsByTagName("input");
const [note] = document.getElementsByTagName("output");
const [list] = document.getElementsByTagName("ul");

/** @param {File} file */
async function send(file) {
  const { endpoint, token } = await (await fetch("/grant", { method: "POST" })).json();
  new tus.Upload(file, {
    endpoint,
    headers: { Authorization: `Bearer ${token}` },
    metadata: { filename: file.name, filetype: file.type },
    onSuccess: () => (note.value = "Uploaded."),
    onError: (error) => (note.value = error.message),
  }).start();
}

async function showPictures() {
  /** @type {{ name: string, url: string }[]} */
  const pictures = await (await fetch("/pictures")).json();
  const items = pictures.map(({ name, url }) => {
    const item = document.createElement("li");
    item.append(Object.assign(document.createElement("a"), { href: url, textContent: name }));
    return item;
  });
  list.replaceChildren(...items);
}

picker.addEventListener("change", () => picker.files?.[0] && send(picker.files[0]));
setInterval(showPictures, 1000);
