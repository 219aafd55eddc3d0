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
  const entries = [];
  for (const file of files) {
    const content = await file.arrayBuffer().catch(() => {
      throw new Error(`${file.name} cannot be read, or has changed since it was chosen. Choose it again.`);
    });
    entries.push({ name: new TextEncoder().encode(file.name), content });
  }
  return new Blob(entries.length === 1 ? [entries[0].content] : zip(entries));
}

// Entries are stored as they are, with a checksum of 0, which Ballast reads as "none".
function zip(entries) {
  const short = (value) => [value & 255, (value >>> 8) & 255];
  const long = (value) => [...short(value), ...short(value >>> 16)];
  const zeros = (count) => Array(count).fill(0);
  const bytes = (...fields) => Uint8Array.from(fields.flat());
  const [version, utf8Names] = [short(20), short(1 << 11)];
  const [files, directory] = [[], []];
  let offset = 0;
  for (const { name, content } of entries) {
    const size = long(content.byteLength);
    const shared = [version, utf8Names, zeros(10), size, size, short(name.length), zeros(2)].flat();
    const header = bytes(long(0x04034b50), shared, [...name]);
    files.push(header, content);
    directory.push(bytes(long(0x02014b50), version, shared, zeros(10), long(offset), [...name]));
    offset += header.length + content.byteLength;
  }
  const count = short(entries.length);
  const end = bytes(long(0x06054b50), zeros(4), count, count, long(new Blob(directory).size), long(offset), zeros(2));
  return [...files, ...directory, end];
}
