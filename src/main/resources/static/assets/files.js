// Turns what the operator drops or chooses into one request body.

// A folder gives its own files, as it does for `ballast plan`.
export async function droppedFiles({ items }) {
  const dropped = [...items].filter((item) => item.kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const lists = await Promise.all(dropped.map(([entry, file]) => (entry?.isDirectory ? filesIn(entry) : [file])));
  return lists.flat();
}

async function filesIn(folder) {
  const reader = folder.createReader();
  const entries = [];
  for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length; ) entries.push(...batch);
  const visible = entries.filter((entry) => entry.isFile && !entry.name.startsWith("."));
  return Promise.all(visible.map((entry) => new Promise((...settle) => entry.file(...settle))));
}

export function namesOf(files) {
  const names = files.map((file) => file.name);
  return new Intl.ListFormat("en-GB").format(names.length > 8 ? [...names.slice(0, 6), `${names.length - 6} more`] : names);
}

// A copy in memory, so that a download is planned from the same bytes as the picture. Several files become a zip.
export async function bodyOf(files) {
  const twin = files.find((file, at) => files.findIndex(({ name }) => name === file.name) < at);
  if (twin) throw new Error(`Two files are named ${twin.name}. Rename one of them.`);
  if (files.length === 1) return new Blob([await bytesOf(files[0])]);
  const zip = new JSZip();
  for (const file of files) zip.file(file.name, await bytesOf(file));
  return zip.generateAsync({ type: "blob" });
}

function bytesOf(file) {
  return file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} cannot be read, or has changed since it was chosen. Choose it again.`);
  });
}
