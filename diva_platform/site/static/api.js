// Calls the REST API as whoever is logged in.

export const LOG_IN = new URL("../login", import.meta.url).pathname;
const PAGE_MILLISECONDS = 30_000;
// With no answer the status is 0. A proxy gives the others while the server is down.
const UNREACHABLE = [0, 502, 503, 504];
// A log-in that has ended or changed gives one of these. What only its account may see is then not found.
const MAYBE_LOG_IN = [401, 403, 404];

const meta = (name, page = document) => page.querySelector(`meta[name=${name}]`);

function wordsFor(status) {
  if (UNREACHABLE.includes(status)) return "The server cannot be reached. Check your connection, and try again.";
  return status === 413 ? "That is more than the server takes in one request." : `The server refused this, with status ${status}.`;
}

export class Refusal extends Error {
  // `error` is the platform's own. A proxy's refusal has none.
  constructor(status, error) {
    super(error?.message ?? wordsFor(status));
    this.status = status;
    this.details = error?.details ?? [];
    this.isUnreachable = UNREACHABLE.includes(status);
    this.needsLogIn = Boolean(error?.needsLogIn);
  }
}

// `body` is FormData, a Blob or a plain object. After another tab has logged in again, this goes on with that log-in.
export async function call(method, url, body, onProgress, options) {
  const [send, sentToken] = [() => request(method, url, body, onProgress, options), meta("csrf-token").content];
  try {
    return await send();
  } catch (refusal) {
    // A refusal that comes before a large body has been sent may look like a broken connection.
    if (!MAYBE_LOG_IN.includes(refusal.status) && !(refusal.status === 0 && body instanceof FormData)) throw refusal;
    const page = await fetchPage(LOG_IN).catch(() => Promise.reject(refusal));
    const [own, current, token] = [meta("account").content, meta("account", page).content, meta("csrf-token", page).content];
    if (own ? own !== current : !current && refusal.status === 401) throw logInRefusal(own, current);
    if (!current || token === sentToken) throw refusal;
    [meta("account").content, meta("csrf-token").content] = [current, token];
    return send();
  }
}

// A page never acts as another account than the one that it was made for.
function logInRefusal(own, current) {
  const lost = current ? `This page is for ${own}, but the browser is now logged in as ${current}.` : `Your log-in as ${own} has ended.`;
  return new Refusal(401, { message: own ? lost : "You need to log in for this.", needsLogIn: true });
}

// Returns a `call` with which a POST acts once, however often it is sent with the same address and content.
export function repeatable() {
  const keys = new Map();
  return (method, url, body, onProgress) => {
    const content = contentOf(url, body);
    // `randomUUID` exists only over HTTPS.
    if (!keys.has(content)) keys.set(content, crypto.getRandomValues(new Uint32Array(4)).join("-"));
    return call(method, url, body, onProgress, { headers: method === "POST" ? { "Idempotency-Key": keys.get(content) } : {} });
  };
}

// Text that changes whenever the request does.
export function contentOf(url, body) {
  const described = (_, value) => (value instanceof File ? [value.name, value.size, value.lastModified] : value);
  return JSON.stringify([url, body instanceof FormData ? [...body] : body], described);
}

// Unlike fetch, XMLHttpRequest tells how far an upload has come.
function request(method, url, body, onProgress, { headers = {}, silenceSeconds } = {}) {
  return new Promise((resolve, reject) => {
    const sent = new XMLHttpRequest();
    sent.open(method, url);
    sent.responseType = "json";
    sent.setRequestHeader("X-CSRF-Token", meta("csrf-token").content);
    for (const header of Object.entries(headers)) sent.setRequestHeader(...header);
    // A connection that has died says nothing.
    const watch = () => silenceSeconds && setTimeout(() => sent.abort(), 1000 * silenceSeconds);
    let timer = watch();
    sent.upload.onprogress = (event) => {
      clearTimeout(timer);
      timer = watch();
      onProgress?.(event.loaded / event.total);
    };
    sent.onloadend = () => {
      clearTimeout(timer);
      const { status, response } = sent;
      if (status >= 200 && status < 300) resolve(response);
      else reject(new Refusal(status, response?.error));
    };
    if (body && !(body instanceof FormData || body instanceof Blob)) {
      sent.setRequestHeader("Content-Type", "application/json");
      body = JSON.stringify(body);
    }
    sent.send(body);
  });
}

// Without the host, which a server behind a proxy may not know.
export const pathOf = (url) => url.replace(/^https?:\/\/[^/]+/, "");

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

export async function fetchPage(url) {
  const unreachable = () => Promise.reject(new Refusal(0));
  const response = await fetch(url, { signal: AbortSignal.timeout(PAGE_MILLISECONDS) }).catch(unreachable);
  const page = new DOMParser().parseFromString(await response.text().catch(unreachable), "text/html");
  if (response.redirected && new URL(response.url).pathname === LOG_IN) throw logInRefusal(meta("account").content);
  if (!response.ok) throw new Refusal(response.status, { message: page.querySelector("#refusal")?.textContent });
  return page;
}
