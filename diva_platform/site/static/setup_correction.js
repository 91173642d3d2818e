// Uploading a corrected truth, seeing what it changes, and scoring again.
import { call, pathOf, repeatable } from "./api.js";
import { FolderUpload } from "./folder_upload.js";
import { counted, element, refusal } from "./parts.js";
import { attempt, leave, notice } from "./sending.js";
import { api, listed, table } from "./setup_parts.js";

export function setUpCorrection(part) {
  const [plan, button] = [part.querySelector(".plan"), part.querySelector("[data-act=apply]")];
  const upload = new FolderUpload(part.querySelector(".folder-upload"), showPlan);
  const correct = (send, dry_run) => send("POST", `${upload.address}/correction`, { dataset: part.dataset.dataset, dry_run });
  // If an answer is lost or the re-score is refused, another try must not correct twice. Other files are a new act.
  let callOnce;

  async function showPlan() {
    [button.hidden, callOnce] = [true, repeatable()];
    plan.replaceChildren();
    if (!upload.count) return;
    try {
      const { changed, changes, unchanged, unmatched } = await correct(call, true);
      plan.replaceChildren(
        element("p", {}, `${counted(changed, "file")} would change, and ${unchanged} ${unchanged === 1 ? "is" : "are"} the same as before.`),
        changed ? table(["Split", "Item", "File", "From"], changes.map((one) => [one.split, one.item, one.file, one.source])) : "",
        listed("These would be left out:", unmatched, "notice problem"),
      );
      button.hidden = !changed;
    } catch (error) {
      plan.replaceChildren(notice(error));
    }
  }

  const messages = part.appendChild(element("div"));
  button.onclick = () => attempt(button, messages, async () => {
    if (upload.isUnfinished) throw refusal("The upload has not ended. Wait for it, or remove its files.");
    const { warnings } = (await correct(callOnce, false)).dataset;
    // The batch's page, which comes next, would not show them.
    if (warnings.length) alert(warnings.join("\n\n"));
    const batch = await callOnce("POST", api("competitions", part.dataset.competition, "rescore"), {});
    await leave(pathOf(batch.url).replace("/api/", "/"));
  });
  upload.refresh().then(showPlan);
}
