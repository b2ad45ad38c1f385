// Where the user is, and all that they have chosen there, lives in the address: #queue=NAME&job=ID.

/** @typedef {Record<string, string>} Changes an empty value removes its key */

const parameters = () => new URLSearchParams(location.hash.slice(1));

/** @param {string} key */
export const placed = (key) => parameters().get(key) ?? "";

/** @param {Changes} place */
export const hrefOf = (place) =>
  `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;

/** @param {Changes} changes */
export const hrefWith = (changes) => hrefOf({ ...Object.fromEntries(parameters()), ...changes });

/** A choice within a view is no step for the Back button. @param {Changes} changes */
export function setPlace(changes) {
  history.replaceState(null, "", hrefWith(changes));
  dispatchEvent(new Event("hashchange"));
}

/** @param {AbortSignal} ended @param {string[]} keys @param {() => void} onChange */
export function watchPlace(ended, keys, onChange) {
  const read = () => JSON.stringify(keys.map(placed));
  let seen = read();
  const check = () => seen !== (seen = read()) && onChange();
  addEventListener("hashchange", check, { signal: ended });
}
