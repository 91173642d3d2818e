// A method's form. It makes a call of one file, and a book of a PDF, a TIFF, a ZIP, an address or many files.
import { call, contentOf, pathOf } from "./api.js";
import { bytesIn, checkRequest, filesOf, lackingPages, pagesOf, sendPages } from "./book_pages.js";
import { senders } from "./forms.js";
import { PageInput, withProgress } from "./page_inputs.js";
import { counted, refusal, sizeOf } from "./parts.js";

// A request has at most 1,000 parts.
const MAX_FILES_AT_ONCE = 900;
const form = document.querySelector("#call");
// A field may have any name, and would hide the form's own properties.
const [action, limits] = [form.getAttribute("action"), JSON.parse(form.getAttribute("data-limits"))];
const inputs = [...form.querySelectorAll(".page-input")].map((part) => new PageInput(part));
const option = (name) => form.querySelector(`[data-option=${name}]`)?.value.trim();
const filesIn = (body) => [...body.values()].filter((value) => value instanceof File);

function booksAddress(name, ports) {
  const query = [["name", name?.slice(0, 200)], ["pages", option("pages")], ["dpi", option("dpi")], ...ports.map((port) => ["input", port])];
  return `${action}/books?${new URLSearchParams(query.filter(([, value]) => value))}`;
}

const nameOf = ({ folder, files }) => folder ?? (files.length > 1 ? `${files[0][0]} and ${files.length - 1} more` : files[0]?.[0]);

// FNV-1a, since `crypto.subtle` exists only over HTTPS. The server compares the requests too.
function hashOf(text) {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(16);
}

// The key follows from the files, so that the same choice leads to the same book from any tab, until that is deleted.
async function declare(address, body, pages) {
  const hash = hashOf(contentOf(address, [[...body], [...pages]]));
  const list = [...pages.keys()].map((stem, index) => ({ number: index + 1, label: null, stem, is_own_file: true }));
  body.append("page-list", new Blob([JSON.stringify(list)]), "pages.json");
  for (let deleted = 0; ; deleted++) {
    const { url } = await call("POST", address, body, null, { headers: { "Idempotency-Key": `${hash}-${deleted}` } });
    const book = await call("GET", pathOf(url)).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    if (book) return ["failed", "cancelled"].includes(book.status) ? call("POST", `${pathOf(url)}/retry`) : book;
  }
}

async function sendPageByPage(body, choices, show) {
  const pages = pagesOf(Object.fromEntries(choices.map(({ port, files }) => [port, files])));
  if (pages.size > limits.pages) throw refusal(`A book may have ${counted(limits.pages, "page")}, and these are ${counted(pages.size, "file")}. Nothing was sent.`);
  const total = bytesIn([...pages.values()].flatMap(filesOf));
  if (total > limits.storage_bytes && !option("pages")) {
    throw refusal(`These files have ${sizeOf(total)}, and your calls may take ${sizeOf(limits.storage_bytes)}. Nothing was sent.`, "Choose a range of pages.");
  }
  for (const page of pages.values()) checkRequest(filesOf(page), limits.request_bytes);
  for (const { port } of choices) body.delete(port);
  checkRequest(filesIn(body), limits.request_bytes);
  show(0, "Listing the pages…");
  const book = await declare(booksAddress(nameOf(choices[0]), choices.map(({ port }) => port)), body, pages);
  const link = form.querySelector(".sending a");
  [link.href, link.hidden] = [pathOf(book.url).replace("/api/", "/"), false];
  await sendPages(await lackingPages(book), pages, show).finally(() => (link.hidden = true));
  return book;
}

function sendAtOnce(address, body, callOnce, show, ...advice) {
  const total = bytesIn(filesIn(body));
  checkRequest(filesIn(body), Math.min(limits.request_bytes, limits.storage_bytes), ...advice);
  return callOnce("POST", address, body, (share) => show(share, share < 1 ? `Sending… ${sizeOf(share * total)} of ${sizeOf(total)}` : "Reading it…"));
}

// Pictures need not fit into one request, unless a book lies among them.
function withoutBooksIfTooLarge(choice) {
  const { files, books } = choice;
  const fits = files.length <= MAX_FILES_AT_ONCE && bytesIn(files.map(([, file]) => file)) < limits.request_bytes;
  if (fits || !books.length || books.length === files.length) return choice;
  const names = books.slice(0, 3).map(([path]) => path).join(", ") + (books.length > 3 ? " and more" : "");
  if (!confirm(`Together with ${names}, these files are too much to send at once. Send only the pictures?`)) throw refusal("Nothing was sent.");
  const isBook = new Set(books);
  return { ...choice, files: files.filter((one) => !isBook.has(one)), books: [] };
}

async function send(body, callOnce, show) {
  const choices = [];
  for (const { port, chosen, address } of inputs) choices.push(withoutBooksIfTooLarge({ ...(await chosen), port, address: address?.value.trim() }));
  // With a range, a book is taken apart even for an input that would take it whole.
  const isRanged = ({ kinds }) => option("pages") && [...kinds.values()].some((kind) => kind && kind !== "picture");
  const whole = choices.find((choice) => choice.address || choice.books.length || (!choice.isMany && isRanged(choice)));
  const many = choices.filter(({ isMany, files }) => isMany && files.length);
  if (!whole) return many.length ? sendPageByPage(body, many, show) : sendAtOnce(action, body, callOnce, show);
  if (whole.files.length > MAX_FILES_AT_ONCE) throw refusal(`At most ${MAX_FILES_AT_ONCE} books go at once. Pack them into a ZIP. Nothing was sent.`);
  body.delete(whole.port);
  if (whole.address) body.append(whole.port, whole.address);
  for (const [path, file] of whole.files) body.append(whole.port, file, path);
  const advice = "A folder of pictures goes page by page, and may be larger. So may a book that you send with diva call.";
  return sendAtOnce(booksAddress(nameOf(whole), [whole.port]), body, callOnce, show, advice);
}

senders.set(form, (body, callOnce) => withProgress(form, (show) => send(body, callOnce, show)));
