import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';

const CLIENT = fileURLToPath(new URL('../../libs/client/', import.meta.url));

export const REPORT_FILE = join(CLIENT, 'client.api.md');

/** All that the built client exports, and all that those refer to. Each entry point is a namespace. */
export async function apiReport() {
  const packageJsonFullPath = join(CLIENT, 'package.json');
  const { exports } = JSON.parse(await readFile(packageJsonFullPath, 'utf8'));
  const imports = Object.entries(exports)
    .filter(([, target]) => target.require)
    .map(([path, target]) => [path.slice(2) || 'index', JSON.stringify(join(CLIENT, target.require))])
    .map(([name, file]) => `import * as ${name} from ${file}; export { ${name} };`);
  const folder = await mkdtemp(join(tmpdir(), 'sayso-api-'));
  const mainEntryPointFilePath = join(folder, 'entry-points.d.ts');
  await writeFile(mainEntryPointFilePath, imports.join('\n'));

  const compilerOptions = { module: 'node16', target: 'es2022', skipLibCheck: true, types: ['node'] };
  const configObject = {
    ...{ projectFolder: CLIENT, mainEntryPointFilePath, newlineKind: 'lf' },
    compiler: { overrideTsconfig: { compilerOptions, files: [mainEntryPointFilePath] } },
    apiReport: {
      enabled: true,
      reportFileName: 'client',
      reportFolder: folder,
      reportTempFolder: join(folder, 'new'),
      includeForgottenExports: true,
    },
    messages: { extractorMessageReporting: { default: { logLevel: 'none', addToApiReportFile: false } } },
  };
  const config = ExtractorConfig.prepare({ packageJsonFullPath, configObject });
  Extractor.invoke(config, { localBuild: true, messageCallback: (message) => (message.handled = true) });
  const report = await readFile(join(folder, 'client.api.md'), 'utf8');
  await rm(folder, { recursive: true });
  // Whether a member has a comment is no part of the API.
  return report.replaceAll(/^ *\/\/ (@public ?)?(\(undocumented\))?\n/gm, '');
}
