import { ask, forgetToken, keepToken } from "../lib/daemon.js";
import { find, findAs, fromTemplate, messageOf, onSubmit } from "../lib/dom.js";

/** @param {() => void} onSignedIn */
export function signIn(onSignedIn) {
  const form = find(fromTemplate("sign-in"), "form");
  const token = findAs(form, "input", HTMLInputElement);
  onSubmit(form, async () => {
    keepToken(token.value.trim());
    try {
      await ask("QUEUES limit=1");
      onSignedIn();
    } catch (error) {
      forgetToken();
      find(form, ".problem").textContent = messageOf(error);
      token.select();
    }
  });
  return form;
}
