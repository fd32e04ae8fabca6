import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  // The page spells out control characters, so it has to match them.
  { languageOptions: { globals: globals.browser }, rules: { "no-control-regex": "off" } },
  { files: ["tests/**", "kahctl/src/clients/**"], languageOptions: { globals: globals.node } },
];
