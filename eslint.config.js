import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/", "data/"] },
  js.configs.recommended,
  {
    // Tests run in Node, and send functions to a browser.
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];
