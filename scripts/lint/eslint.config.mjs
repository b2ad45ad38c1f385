// Patterns count from the top folder, where make runs eslint.
import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: ["daemon/**"], languageOptions: { globals: globals.node } },
  // The daemon serves its scripts to browsers, and tests hand functions to browsers.
  { files: ["daemon/**", "tests/**"], languageOptions: { globals: globals.browser } },
];
