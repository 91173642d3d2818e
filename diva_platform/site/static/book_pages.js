// Makes a book's pages of the user's files, and sends those that the server lacks, a few at once.
import { call, pathOf, pause } from "./api.js";
import { counted, refusal, sizeOf } from "./parts.js";

const AT_ONCE = 4;
const OUTAGE_MILLISECONDS = 900_000;
// What a form adds to its files, at most.
const OVERHEAD_BYTES = 2000;

export const bytesIn = (files) => files.reduce((sum, file) => sum + file.size, 0);

// Refuses files that are too much for one request.
export function checkRequest(files, maxBytes, ...advice) {
  if (bytesIn(files) + OVERHEAD_BYTES <= maxBytes) return;
  const subject = files.length > 1 ? `The ${counted(files.length, "file")} have` : `${files[0].name} has`;
  throw refusal(`${subject} ${sizeOf(bytesIn(files))}, and this server takes ${sizeOf(maxBytes)} at most at once. Nothing was sent.`, ...advice);
}

const withoutSuffix = (path) => path.replace(/(?<=[^/])\.[^./]+$/, "");
// As the server sorts: p2 before p10, whatever the letter case.
const sortKey = (stem) => stem.toLowerCase().replace(/\d+/g, (digits) => `\0${digits.padStart(100, "0")}`);

// The files by stem, in order. Files that differ only in their suffix or letter case get stems that differ on any disk.
function byStem(files) {
  const keyed = files.map(([path, file]) => [`${sortKey(withoutSuffix(path))}\0\0${path}`, path, file]);
  const [uses, taken, found] = [new Map(), new Set(), new Map()];
  const folded = (stem) => stem.normalize().toLowerCase();
  for (const [path] of files) uses.set(folded(withoutSuffix(path)), 1 + (uses.get(folded(withoutSuffix(path))) ?? 0));
  for (const [, path, file] of keyed.sort(([one], [other]) => (one < other ? -1 : 1))) {
    const wanted = uses.get(folded(withoutSuffix(path))) > 1 ? path : withoutSuffix(path);
    let stem = wanted;
    for (let number = 2; taken.has(folded(stem)); number++) stem = `${wanted}-${number}`;
    taken.add(folded(stem));
    found.set(stem, file);
  }
  return found;
}

// Given each input's chosen files, returns each page's files by input, under the page's stem. Inputs pair up by name.
export function pagesOf(filesByPort) {
  const ports = Object.entries(filesByPort).map(([port, files]) => [port, byStem(files)]);
  return new Map([...ports[0][1].keys()].map((stem) => [stem, ports.map(([port, files]) => {
    if (!files.has(stem)) throw refusal(`The input ${port} has no file for the page ${stem}. Files pair up by their names. Nothing was sent.`);
    return [port, files.get(stem)];
  })]));
}

export const filesOf = (page) => page.map(([, file]) => file);

// The pages that the server has no files for, and with `withFailed` also those whose files it could not use.
export async function lackingPages(book, withFailed) {
  const lacking = [];
  for (let address = `${book.pages_url}?per_page=1000`; address; ) {
    const { pages, next } = await call("GET", pathOf(address));
    lacking.push(...pages.filter((page) => !page.has_files || (withFailed && page.status === "failed")));
    address = next;
  }
  return lacking;
}

async function put({ url }, files, onProgress) {
  // A browser reports a file that has changed or gone as a broken connection, unless it is read first.
  const isReadable = await Promise.all(files.map(([, file]) => file.slice(0, 1).arrayBuffer())).catch(() => false);
  if (!isReadable) return call("PUT", `${pathOf(url)}?${new URLSearchParams({ error: "The file has changed or cannot be read. Choose it again." })}`);
  const form = new FormData();
  for (const [port, file] of files) form.append(port, file, file.name);
  return call("PUT", pathOf(url), form, onProgress, { silenceSeconds: 120 });
}

// `wanted` are pages of the API, and `pages` is from `pagesOf`. `show` takes the share that is sent, and words for it.
export async function sendPages(wanted, pages, show) {
  const sizeOfPage = ({ stem }) => bytesIn(filesOf(pages.get(stem)));
  const [waiting, partly, total] = [wanted.values(), new Map(), wanted.reduce((sum, page) => sum + sizeOfPage(page), 0)];
  let [count, bytes, advancedAt, fault] = [0, 0, Date.now(), null];

  function report(state = "Sending") {
    const sent = [...partly.values()].reduce((sum, some) => sum + some, bytes);
    show(sent / (total || 1), `${state}… ${count.toLocaleString("en")} of ${counted(wanted.length, "page")}, ${sizeOf(sent)} of ${sizeOf(total)}`);
  }

  async function send(page) {
    const onProgress = (share) => (partly.set(page, share * sizeOfPage(page)), report());
    for (let failures = 0; !fault; failures++) {
      try {
        await put(page, pages.get(page.stem), onProgress);
        [count, bytes, advancedAt] = [count + 1, bytes + sizeOfPage(page), Date.now()];
        partly.delete(page);
        return report();
      } catch (error) {
        const isPassing = error.status === 429 || (error.isUnreachable && Date.now() - advancedAt < OUTAGE_MILLISECONDS);
        if (!isPassing) return (fault ??= error);
        report(error.status === 429 ? "The server is busy, waiting" : "Interrupted, trying again");
        await pause(Math.min(2 ** failures / 4, 15));
      }
    }
  }

  report();
  await Promise.all(Array.from({ length: AT_ONCE }, async () => {
    for (const page of waiting) await send(page);
  }));
  fault?.details?.push("The pages that have arrived are kept. Send the same files again, and only the others go.");
  if (fault) throw fault;
}
