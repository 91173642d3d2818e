// Tells books from pictures by their first bytes, in order to choose the route. The server checks each file again.

const SIGNATURES = Object.entries({
  zip: /^PK(\x03\x04|\x05\x06)/,
  tif: /^(II[*+]\0|MM\0[*+])/,
  picture: /^(\xff\xd8\xff|\x89PNG|\0\0\0\x0cjP|\xff\x4f\xff\x51|BM.{4}\0{4}|GIF8|RIFF.{4}WEBP)/s,
  pdf: /%PDF-/,
});
const PICTURE_NAME = /\.(jpe?g|png|tiff?|jp2|j2k|bmp|gif|webp)$/i;
const [KIND_TAG, WIDTH_TAG, REDUCED_OR_MASK, ONE_OF_MANY] = [254, 256, 5, 2];
const [MAX_FRAMES, MAX_TAGS] = [32, 200];

const bytesOf = (file, start, count) => file.slice(start, start + count).arrayBuffer();

// The kind and width of each of a TIFF's first frames. It throws RangeError where the file is damaged.
async function* framesOf(file, head) {
  const [isLittle, isBig] = [head.startsWith("II"), head.slice(2, 4).includes("+")];
  const [countBytes, wordBytes] = isBig ? [8, 8] : [2, 4];
  const entryBytes = 4 + 2 * wordBytes;
  const number = (view, at, bytes) => Number(view[bytes === 8 ? "getBigUint64" : `getUint${8 * bytes}`](at, isLittle));
  const read = async (at, bytes) => number(new DataView(await bytesOf(file, at, bytes)), 0, bytes);
  for (let left = MAX_FRAMES, at = await read(wordBytes, wordBytes); at && left; left--) {
    const [count, tags] = [await read(at, countBytes), {}];
    const view = new DataView(await bytesOf(file, at + countBytes, Math.min(count, MAX_TAGS) * entryBytes));
    for (let entry = 0; entry < view.byteLength; entry += entryBytes) {
      tags[number(view, entry, 2)] = number(view, entry + 4 + wordBytes, { 3: 2, 16: 8 }[number(view, entry + 2, 2)] ?? 4);
    }
    yield { kind: tags[KIND_TAG] ?? 0, width: tags[WIDTH_TAG] };
    at = await read(at + countBytes + count * entryBytes, wordBytes);
  }
}

// Much smaller frames are thumbnails, or the levels of a pyramid.
async function hasSeveralPages(file, head) {
  let first;
  for await (const { kind, width } of framesOf(file, head)) {
    if (kind & REDUCED_OR_MASK) continue;
    if (first && (kind & ONE_OF_MANY || width > 0.6 * first)) return true;
    first ??= width;
  }
  return false;
}

// "pdf", "zip", "tif" for a TIFF of several pages, "picture", or null. A damaged picture is one by its name, so that it fails as a page.
export async function kindOf(file) {
  const head = String.fromCharCode(...new Uint8Array(await bytesOf(file, 0, 1024).catch(() => [])));
  const [kind] = SIGNATURES.find(([, signature]) => signature.test(head)) ?? [PICTURE_NAME.test(file.name) ? "picture" : null];
  return kind === "tif" && !(await hasSeveralPages(file, head).catch(() => false)) ? "picture" : kind;
}
