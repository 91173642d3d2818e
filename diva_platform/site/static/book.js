// On a book's page, sends the files of the pages that never arrived or that failed.
import { call, pathOf } from "./api.js";
import { checkRequest, filesOf, lackingPages, pagesOf, sendPages } from "./book_pages.js";
import { senders } from "./forms.js";
import { PageInput, withProgress } from "./page_inputs.js";
import { refusal } from "./parts.js";

const form = document.querySelector("#missing-pages");
const inputs = [...form.querySelectorAll(".page-input")].map((part) => new PageInput(part));

async function send(show) {
  const pages = pagesOf(Object.fromEntries(await Promise.all(inputs.map(async ({ port, chosen }) => [port, (await chosen).files]))));
  const book = await call("GET", form.getAttribute("action"));
  const lacking = await lackingPages(book, true);
  const wanted = lacking.filter(({ stem }) => pages.has(stem));
  if (lacking.length && !wanted.length) throw refusal(`None of these files is named like a page that is missing or has failed, such as ${lacking[0].stem}.`);
  for (const { stem } of wanted) checkRequest(filesOf(pages.get(stem)), JSON.parse(form.getAttribute("data-limits")).request_bytes);
  if (book.status === "cancelled" || book.error) await call("POST", `${pathOf(book.url)}/retry`);
  await sendPages(wanted, pages, show);
}

senders.set(form, () => withProgress(form, send));
