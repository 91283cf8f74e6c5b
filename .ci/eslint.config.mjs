import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['target/', 'xtask/embedded/', '**/node_modules/'] },
  js.configs.recommended,
  { files: ['**/*.mjs'], languageOptions: { globals: globals.node } },
  { files: ['native/browser/*.mjs', 'native/benchmark/page.mjs', '.ci/browser/*.mjs'], languageOptions: { globals: globals.browser } },
  { files: ['**/*.js'], languageOptions: { globals: globals.browser } },
];
