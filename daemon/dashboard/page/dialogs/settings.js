// The form is made from the daemon's own description of its settings.

import { announce, onSubmit } from "../lib/controls.js";
import { call, get, pathOf } from "../lib/daemon.js";
import { openDialog } from "../lib/dialog.js";
import { element, find } from "../lib/dom.js";

/**
 * @typedef {Record<string, string | number | boolean | null>} Settings
 * @typedef {Record<string, {type: string[], description?: string}>} Schemas
 */

/** @param {string} queue */
export async function editSettings(queue) {
  /** @type {[Settings, {components: {schemas: {Settings: {properties: Schemas}}}}]} */
  const [settings, description] = await Promise.all([
    get(pathOf(queue), {}),
    get("v1/openapi.json", {}),
  ]);
  const schemas = description.components.schemas.Settings.properties;
  const dialog = openDialog("settings");
  for (const [name, { description: help }] of Object.entries(schemas)) {
    if (!help) continue;
    const field = Object.assign(element("input"), { name, value: `${settings[name] ?? ""}` });
    find(dialog, ".fields").append(element("label", "", name, field, element("small", "", help)));
  }
  find(dialog, "input").focus();

  onSubmit(dialog, async (values) => {
    // Only what was changed is sent: a URL is shown without its secrets.
    const changes = Object.entries(values)
      .filter(([name, value]) => value !== `${settings[name] ?? ""}`)
      .map(([name, value]) => {
        const isNumber = schemas[name].type.includes("integer") && /^-?\d+$/.test(value);
        return [name, isNumber ? Number(value) : value || null];
      });
    await call("PATCH", pathOf(queue), Object.fromEntries(changes));
    dialog.close();
    announce(
      changes.length ? `Saved ${changes.map(([name]) => name).join(", ")}.` : "Nothing changed.",
    );
  });
}
