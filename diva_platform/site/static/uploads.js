// Sends an entry's large file in pieces, and goes on after a broken connection.
import { call, contentOf, pathOf, pause } from "./api.js";

// A file that is no larger goes in one request.
const PIECE_BYTES = 16 * 2 ** 20;
const MIN_PIECE_BYTES = 2 ** 20;
const OUTAGE_MILLISECONDS = 900_000;
const PASSING = [0, 400, 409, 502, 503, 504];
// The address of each upload that this page has begun, by its form's content.
const begun = new Map();

// The field of the form's only file, if that is large.
export function largeFieldOf(data) {
  const files = [...data].filter(([, value]) => value instanceof File);
  return files.length === 1 && files[0][1].size > PIECE_BYTES ? files[0][0] : null;
}

// Sending the same file again, even from a reloaded page, goes on where this stopped.
export async function sendInPieces(address, data, field, show) {
  const { [field]: file, ...fields } = Object.fromEntries(data);
  const announced = { field, name: file.name, size: file.size, fingerprint: String(file.lastModified) };
  let upload = await begin(address, { ...fields, file: announced });
  let [pieceBytes, failures, advancedAt] = [PIECE_BYTES, 0, Date.now()];
  while (!upload.submission_url) {
    try {
      // The piece may have arrived although its answer did not.
      if (failures) upload = await call("GET", pathOf(upload.url));
      if (!upload.submission_url) upload = await sendPiece(upload, file, pieceBytes, show);
      [pieceBytes, failures, advancedAt] = [Math.min(pieceBytes + MIN_PIECE_BYTES, PIECE_BYTES), 0, Date.now()];
    } catch (refusal) {
      if (!PASSING.includes(refusal.status)) throw refusal;
      if (Date.now() - advancedAt > OUTAGE_MILLISECONDS) {
        refusal.details.push("Submit the same file within a day, and the upload goes on where it stopped.");
        throw refusal;
      }
      show(upload.offset / file.size, "Interrupted, trying again");
      await pause(Math.min(2 ** failures++ / 4, 15));
      // A line that breaks often still carries a small piece.
      pieceBytes = Math.max(Math.floor(pieceBytes / 2), MIN_PIECE_BYTES);
    }
  }
  return { url: upload.submission_url };
}

// An earlier try may have made its submission although the last answer never came.
async function begin(address, body) {
  const content = contentOf(address, body);
  const unlessGone = (refusal) => ([404, 410].includes(refusal.status) ? null : Promise.reject(refusal));
  const earlier = begun.has(content) && (await call("GET", begun.get(content)).catch(unlessGone));
  if (earlier?.submission_url) return earlier;
  const upload = await call("POST", address, body);
  begun.set(content, pathOf(upload.url));
  return upload;
}

async function sendPiece({ url, offset }, file, size, show) {
  // A browser reports a file that has changed as a broken connection, unless it is read first.
  const bytes = await file.slice(offset, offset + size).arrayBuffer().catch(() => {
    throw { message: "The file has changed or cannot be read. Choose it again.", details: [] };
  });
  const piece = new Blob([bytes], { type: "application/octet-stream" });
  const onProgress = (share) => show((offset + share * piece.size) / file.size);
  return call("PATCH", pathOf(url), piece, onProgress, { headers: { "Upload-Offset": offset }, silenceSeconds: 120 });
}
