import { onSubmit } from "../lib/controls.js";
import { get, setToken } from "../lib/daemon.js";
import { find, fromTemplate } from "../lib/dom.js";

/**
 * @param {string} reason why the last token is no good; may be empty
 * @param {() => void} onSignedIn
 */
export function signIn(reason, onSignedIn) {
  const form = onSubmit(fromTemplate("sign-in"), async ({ token }) => {
    setToken(token);
    try {
      await get("v1/queues", { limit: 1 });
    } catch (error) {
      setToken(null);
      throw error;
    }
    onSignedIn();
  });
  find(form, ".problem").textContent = reason;
  return form;
}
