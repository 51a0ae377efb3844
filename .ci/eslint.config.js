import js from "@eslint/js";

export default [
  { ignores: ["**/third_party/"] },
  js.configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc checks this, and knows the browser's names
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];
