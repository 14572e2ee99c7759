import { button, menu, textField } from "../core/controls.js";
import { announce, h, note } from "../core/dom.js";
import { saveText } from "../core/download.js";
import { counted } from "../core/format.js";
import { applyPreset, deletePreset, loadPresets, presets, presetsFile, savePreset } from "../core/preferences.js";
import { redraw } from "../core/selection.js";

const LARGEST_FILE = 5_000_000;

/** @param {() => void} action */
const redrawing = (action) => () => {
  action();
  redraw();
};

/** @param {{name: string, place: string}[]} found @param {File} file */
function loadedText(found, file) {
  const renamed = found
    .filter(({ name, place }) => name !== place)
    .map(({ name, place }) => ` You have another named ${name}, so this one is ${place}.`);
  return `Loaded ${counted(found.length, "preset")} from ${file.name}.${renamed.join("")}`;
}

/** @param {File} file */
async function load(file) {
  const found = file.size <= LARGEST_FILE ? loadPresets(await file.text()) : null;
  if (found?.length === 1) applyPreset(found[0].place);
  announce(
    found ? loadedText(found, file) : `${file.name} is not a presets file. Make one with Presets, Save to file.`,
  );
  redraw();
}

function saveForm() {
  const field = textField("Preset name", "", () => {}, { placeholder: "Name", required: true, pattern: ".*\\S.*" });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    if (!savePreset(field.value.trim())) announce("This browser cannot store presets. Use Save to file.");
    redraw();
  };
  return h("form.row", { onsubmit }, field, h("button", { key: "save preset" }, "Save"));
}

/** @param {string} name */
function presetRow(name) {
  const apply = redrawing(() => applyPreset(name));
  const remove = redrawing(() => deletePreset(name));
  return h(
    "div.row",
    null,
    button(name, apply, { key: `preset:${name}`, kind: "wide" }),
    button("×", remove, { name: `Delete preset ${name}`, kind: "icon" }),
  );
}

export function presetsMenu() {
  const chooser = h("input", { type: "file", accept: ".json", hidden: true, onchange: () => load(chooser.files[0]) });
  const save = () => (presets().size ? saveText("presets", "json", presetsFile()) : announce("Save a preset first."));
  return menu(
    "Presets",
    "presets",
    note("A preset holds your pins, and the kernel table's columns, filters and bars."),
    [...presets().keys()].map(presetRow),
    saveForm(),
    h(
      "div.row",
      null,
      button("Save to file", save),
      button("Load from file", () => chooser.click()),
      button("Reset", redrawing(applyPreset)),
      chooser,
    ),
  );
}
