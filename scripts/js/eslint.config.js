import js from "@eslint/js";

export default [
  {
    files: ["shim/surface/browser/page/*.js"],
    languageOptions: { sourceType: "script" },
    rules: {
      ...js.configs.recommended.rules,
      eqeqeq: "error",
      "prefer-const": "error",
      // The files share one scope, which the type checker sees and ESLint does not.
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local" }],
    },
  },
  {
    files: ["shim/surface/browser/firefox/extension/*.mjs", "shim/surface/browser/webkit/shell/*.js"],
    // The type checker knows each browser's globals.
    rules: { ...js.configs.recommended.rules, eqeqeq: "error", "prefer-const": "error", "no-undef": "off" },
  },
];
