import { fileURLToPath } from 'node:url';
import { pythonWith } from './python.js';

const pathOf = (file) => fileURLToPath(new URL(`../../sdks/python/${file}`, import.meta.url));

const python = await pythonWith(pathOf('requirements-dev.txt'));
process.stdout.write(await python([pathOf('scripts/generate_models.py')]));
