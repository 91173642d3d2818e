// The files that someone chose or dropped, each as its path and the File.

export const isJunk = (path) => /(^|\/)(\.|(__MACOSX|Thumbs\.db|desktop\.ini)(\/|$))/i.test(path);

export const chosenFiles = (input) => [...input.files].map((file) => [file.webkitRelativePath || file.name, file]);

async function filesIn(entry, found) {
  if (isJunk(entry.name)) return;
  if (entry.isFile) return found.push([entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]);
  const reader = entry.createReader();
  // Each call gives only the next hundred or so.
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const inner of some) await filesIn(inner, found);
  }
}

// Returns a function that reads them, since a drop's entries can be taken only during its event.
export function droppedFiles(event) {
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return async () => {
    const found = [];
    for (const entry of entries) await filesIn(entry, found);
    return found;
  };
}
