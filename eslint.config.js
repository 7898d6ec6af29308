import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

const PURE = 'The core is pure: no framework, driver, I/O, clock or randomness.';

export default defineConfig(
  { ignores: ['**/dist/', '**/.venv/'] },
  js.configs.recommended,
  typescript.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: ['error', 'smart'] } },
  {
    files: ['{apps,libs}/*/src/**/*.{ts,tsx}'],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/no-extraneous-class': ['error', { allowWithDecorator: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  {
    // It implements asynchronous ports, and has nothing to wait for.
    files: ['libs/store/src/memory/**'],
    rules: { '@typescript-eslint/require-await': 'off' },
  },
  {
    files: ['apps/console/src/**'],
    rules: {
      '@typescript-eslint/no-restricted-imports': [
        'error',
        {
          patterns: [
            {
              regex: '^(?!\\.|(eventsource-parser|preact(/hooks)?)$)',
              allowTypeImports: true,
              message: 'The browser is served only the console, Preact and a parser of event streams.',
            },
          ],
        },
      ],
    },
  },
  {
    files: ['libs/core/src/**/*.ts'],
    rules: {
      'no-restricted-imports': [
        'error',
        {
          patterns: [
            {
              regex:
                '^(?!\\.|(#api|zod|yaml|re2js|fastest-levenshtein|ipaddr\\.js|@marcbachmann/cel-js(/evaluator)?)$)',
              message: PURE,
            },
          ],
        },
      ],
      'no-restricted-globals': [
        'error',
        ...['process', 'console', 'fetch', 'performance', 'crypto', 'setTimeout', 'setInterval'].map(
          (name) => ({ name, message: PURE }),
        ),
      ],
      'no-restricted-properties': [
        'error',
        { object: 'Date', property: 'now', message: PURE },
        { object: 'Math', property: 'random', message: PURE },
      ],
      'no-restricted-syntax': [
        'error',
        { selector: 'NewExpression[callee.name="Date"][arguments.length=0]', message: PURE },
        { selector: 'ImportExpression', message: PURE },
      ],
    },
  },
);
